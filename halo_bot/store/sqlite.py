"""SQLite: one file, for the processes of one machine."""

import asyncio
import shutil
import threading
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from halo_bot.store import prepared
from halo_bot.store.failures import Failure, classify
from halo_bot.store.lock_wait import ATTEMPT_TIMEOUT

POLL_INTERVAL = 0.5


class Sqlite:
    lock_timeout = 15.0

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path
        self._engine = create_engine(
            URL.create("sqlite", database=self.name),
            poolclass=NullPool,
            hide_parameters=True,
            # With no isolation level the driver leaves BEGIN to us.
            connect_args={"timeout": ATTEMPT_TIMEOUT, "isolation_level": None},
        )

    @cached_property
    def _connection(self) -> Connection:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self._path.exists():
            self._path.touch(mode=0o600)
        with ExitStack() as on_error:
            connection = on_error.enter_context(self._engine.connect())
            # Two processes that switch a new file to WAL at once fail instead of waiting.
            with FileLock(f"{self._path}.setup"), connection.begin():
                for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
                    connection.exec_driver_sql(f"PRAGMA {pragma}")
            on_error.pop_all()
        return connection

    @contextmanager
    def begin(self) -> Iterator[Connection]:
        connection = self._connection
        try:
            with connection.begin():
                prepared.run_sql(connection, "BEGIN IMMEDIATE")
                yield connection
        except DBAPIError as error:
            if classify(error.orig) is Failure.DAMAGED:
                # A bad page would stay in the cache, even once the disk reads it right again.
                with suppress(DBAPIError), connection.begin():
                    connection.exec_driver_sql("PRAGMA shrink_memory")
            raise

    def find_damage(self, stop: threading.Event) -> str:
        if not self._path.exists():  # connecting would create an empty one
            return "its file is gone"
        with self._engine.connect() as connection:
            driver: Any = connection.connection.dbapi_connection
            driver.set_progress_handler(stop.is_set, 1_000_000)
            found = str(connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar())
        return "" if found == "ok" else found.splitlines()[-1]

    def free_bytes(self) -> int | None:
        with suppress(OSError):
            usage = shutil.disk_usage(self._path)
            if usage.total:  # some network file systems report no size
                return usage.free
        return None

    def announce(self, connection: Connection) -> None:
        """Does nothing, since every commit changes the `data_version` that others poll."""

    async def changes(self, worker: ThreadPoolExecutor) -> AsyncIterator[None]:
        seen = None
        while True:
            with suppress(DBAPIError):  # the workers meet the same fault, and report it
                version = await asyncio.wrap_future(worker.submit(self._data_version))
                if version != seen:
                    seen = version
                    yield
            await asyncio.sleep(POLL_INTERVAL)

    def _data_version(self) -> object:
        """Returns a number that changes only when another connection, and so process, commits."""
        with self._connection.begin():
            return self._connection.exec_driver_sql("PRAGMA data_version").scalar()

    def leader_lock(self, worker: ThreadPoolExecutor) -> "_FileLock":
        return _FileLock(self._lock_file("leader"), self._lock_file("standby"))

    def is_led(self, connection: Connection) -> bool:
        return _is_held(self._lock_file("leader"))

    def is_lead_wanted(self, connection: Connection) -> bool:
        return _is_held(self._lock_file("standby"))

    def _lock_file(self, suffix: str) -> FileLock:
        return FileLock(f"{self._path}.{suffix}", thread_local=False)

    def close(self) -> None:
        if "_connection" in vars(self):
            self._connection.close()


class _FileLock:
    def __init__(self, leader: FileLock, standby: FileLock) -> None:
        self._leader = leader
        self._standby = standby

    async def try_acquire(self) -> bool:
        return _try_acquire(self._leader)

    async def mark_wanted(self) -> None:
        _try_acquire(self._standby)  # if another process holds it, the mark is there already

    async def lost(self) -> None:
        await asyncio.Event().wait()  # it lasts as long as the process

    async def release(self) -> None:
        self._leader.release(force=True)
        self._standby.release(force=True)


def _try_acquire(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True


def _is_held(lock: FileLock) -> bool:
    acquired = _try_acquire(lock)
    lock.release()
    return not acquired
