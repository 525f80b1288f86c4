"""One replica of the bot, as a process. Every start writes to one log file."""

import asyncio
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

from tests.support.paths import ROOT

COMMAND = (sys.executable, "-m", "tests.e2e.faults.launcher", "serve")
_MILESTONE = re.compile("Listening on|Leading|Standing by|The lead is (?:lost|given up)")


def reserve_port():
    """Bound but not listening, so that no other process is given it while the bot is down."""
    reserved = socket.socket()
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind(("127.0.0.1", 0))
    return reserved


class Bot:
    def __init__(self, environment, port, log):
        kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        self._environment = kept | {"PYTHONUTF8": "1", "PORT": str(port)} | environment
        self.log = log
        self._process = None
        self._followed = self._checked = 0  # places in the log
        self._listens = self._leads = False

    async def start(self):
        with self.log.open("ab") as log:
            self._followed, self._listens, self._leads = log.tell(), False, False
            self._process = await asyncio.create_subprocess_exec(
                *COMMAND,
                env=self._environment,
                cwd=ROOT,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    async def kill(self):
        if self._process and self._process.returncode is None:
            process, self._process = self._process, None
            process.kill()
            await asyncio.wait_for(process.wait(), 30)

    @property
    def died(self):
        """Whether it ended without being killed."""
        return self._process is not None and self._process.returncode is not None

    @property
    def serves(self):
        self._follow_log()
        return self._listens and not self.died

    @property
    def leads(self):
        self._follow_log()
        return self._leads

    def new_log(self):
        """What it has logged since the last call."""
        text, self._checked = self._lines_from(self._checked)
        return text

    def resident_megabytes(self):
        status = Path(f"/proc/{self._process.pid}/status")
        if status.exists():
            return int(re.search(r"VmRSS:\s*(\d+)", status.read_text())[1]) / 1024
        asked = ["ps", "-o", "rss=", "-p", str(self._process.pid)]
        return int(subprocess.run(asked, capture_output=True, timeout=10).stdout or 0) / 1024

    def _follow_log(self):
        text, self._followed = self._lines_from(self._followed)
        for milestone in _MILESTONE.findall(text):
            if milestone == "Listening on":
                self._listens = True
            else:
                self._leads = milestone == "Leading"

    def _lines_from(self, place):
        """The log's whole lines from this place on, and the place after them."""
        with self.log.open("rb") as log:
            log.seek(place)
            written = log.read()
        whole = written[: written.rfind(b"\n") + 1]
        return whole.decode(errors="replace"), place + len(whole)
