"""A real Postgres on loopback, in a scratch folder."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.programs import lacking

PASSWORD = "made-up-database-password"


def postgres_bin():
    """Debian keeps the server's programs off the PATH."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    return next((Path(path).resolve().parent for path in found if path), None)


class PostgresServer:
    def __init__(self, *, durable=False):
        self._bin = postgres_bin() or lacking("Postgres (initdb)")
        self._durable = durable
        self._schemas = itertools.count()
        # Postgres refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        # The port stays bound while the server is stopped, so that no other test is given it.
        self._reserved = self._reserve(0)
        self.port = self._reserved.getsockname()[1]
        self.url = f"postgres://halo:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="halo-postgres-"))
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-Ddata", "-Uhalo", "-Amd5", "--pwfile=password", "-EUTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._reserved.close()
        shutil.rmtree(self._folder)

    def start(self):
        if self._reserved.fileno() >= 0:
            self._reserved.close()
            options = f"-h 127.0.0.1 -p {self.port} -k {self._folder} -c fsync={self._durable}"
            self._run("pg_ctl", "start", "-Ddata", "-llog", "-w", "-o", options)

    def stop(self):
        """As abrupt as a crash."""
        if self._reserved.fileno() < 0:
            self._run("pg_ctl", "stop", "-Ddata", "-mimmediate", "-w")
            self._reserved = self._reserve(self.port)

    def execute(self, statement, url=None):
        with psycopg.connect(url or self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def dump(self, path):
        self.start()
        subprocess.run([self._bin / "pg_dump", "--file", path, self.url], check=True)

    def new_schema(self):
        """The URL of an empty schema, which is much quicker to make than a database."""
        self.start()
        name = f"test{next(self._schemas)}"
        self.execute(f"CREATE SCHEMA {name}")
        return f"{self.url}?options=-csearch_path%3D{name}"

    def _reserve(self, port):
        reserved = socket.socket()
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", port))
        return reserved

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._bin / program, *arguments],
            cwd=self._folder,
            user=self._user,
            env={"LC_ALL": "C", "PATH": os.environ["PATH"]},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
