"""Leaves the address and a key in `HALO_HOME`, so that agents on this machine need no set-up."""

import json
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from halo_bot.app import App
from halo_bot.client.finding import LOCAL_FILE, Door, read_local
from halo_bot.store import keys
from halo_bot.store.database import Tx


@asynccontextmanager
async def announced(app: App, listener: socket.socket) -> AsyncIterator[None]:
    """The key stays the same across restarts, so that a waiting agent can still read its ask."""
    path, url = app.settings.home / LOCAL_FILE, _url(listener)

    def announce(tx: Tx) -> tuple[Door | None, Door]:
        before = read_local(app.settings.home)
        valid = before is not None and keys.find(tx, before.key) is not None
        door = Door(url, before.key if before and valid else keys.create_local(tx))
        _write(path, door)
        return before if valid else None, door

    before, door = await app.database.run(announce)
    try:
        yield
    finally:
        # Another process may still serve at the address that this one replaced.
        if before and before != door and read_local(app.settings.home) == door:
            _write(path, before)


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _write(path: Path, door: Door) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile("w", dir=path.parent, delete=False) as file:  # made with mode 0600
        json.dump(vars(door), file)
    Path(file.name).replace(path)
