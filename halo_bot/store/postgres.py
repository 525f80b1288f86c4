"""Postgres: for hosts whose disk does not last, and for several machines.

A process has two connections: one for all its transactions, and one that listens. The leader's
lock belongs to the first, so each transaction of the leader proves that it still leads. The
integrity check opens a third while it runs.
"""

import asyncio
import math
import secrets
import socket
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from sqlalchemy import Connection, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from halo_bot.core.errors import HaloError
from halo_bot.store.database import DatabaseError
from halo_bot.store.lock_wait import ATTEMPT_TIMEOUT
from halo_bot.store.migrate import VERSION_TABLE
from halo_bot.store.tables import metadata

T = TypeVar("T")
HEARTBEAT = 1.0
# A leader that cannot reach the database gives up before the database gives up on it.
LEADER_TIMEOUT, SERVER_TIMEOUT = 6.0, 10
# A session can stay read-only after the database takes writes again, as after a failover. So one
# that is refused a write is replaced, once it is this many seconds old.
READ_ONLY_RECONNECT_AFTER = 30.0

# Locks are the whole database's, and two bots may share one under different schemas. What counts
# is the schema that holds the tables, which need not be the first on the search path.
_SCHEMA = f"""hashtext(coalesce((
    SELECT nspname FROM pg_namespace JOIN pg_class ON relnamespace = pg_namespace.oid
    WHERE pg_class.oid = to_regclass('{VERSION_TABLE}')
), current_schema()))"""
_BEGIN = "BEGIN; SELECT pg_advisory_xact_lock(hashtext('halo transaction'), {})"
_LEADER_LOCK = f"hashtext('halo leader'), {_SCHEMA}"
_STANDBY_LOCK = f"hashtext('halo standby'), {_SCHEMA}"
_IS_HELD = """SELECT EXISTS (
    SELECT FROM pg_locks JOIN pg_database ON pg_database.oid = database
    WHERE datname = current_database() AND locktype = 'advisory' AND granted
    AND (classid::int4, objid::int4) = ({})
)"""
_UNREADABLE = "The database's URL cannot be read. In its password, write @ as %40 and / as %2F."
_CHANNEL = "halo_changes"
_SETTINGS = (
    # A process that freezes in a transaction must not hold up the others for ever.
    f"idle_in_transaction_session_timeout = '{SERVER_TIMEOUT}s'",
    f"lock_timeout = '{ATTEMPT_TIMEOUT * 1000:.0f}ms'",
)
# Without these, a connection whose other end has vanished hangs for many minutes.
_TIMEOUTS = {
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}


class Postgres:
    lock_timeout = math.inf  # another process's migration may take any time

    def __init__(self, url: str) -> None:
        try:
            parsed = make_url(url).set(drivername="postgresql+psycopg")
        except (ArgumentError, ValueError):
            raise HaloError(_UNREADABLE) from None
        if url.count("@") > 1:  # part of the password would pass for the host, and be shown
            raise HaloError(_UNREADABLE)
        parsed = parsed.update_query_dict({**_TIMEOUTS, **parsed.query})
        port = f":{parsed.port}" if parsed.port else ""
        self.name = f"postgres://{parsed.host or ''}{port}/{parsed.database or ''}"
        self.password = parsed.password or str(parsed.query.get("password", ""))
        # With autocommit the driver leaves BEGIN to us, so that it can share a round trip.
        self._engine = create_engine(
            parsed, poolclass=NullPool, hide_parameters=True, isolation_level="AUTOCOMMIT"
        )
        self._schema = 0  # the value of `_SCHEMA` on this connection
        self._connection: Connection | None = None
        self._connected_at = 0.0
        self._socket: socket.socket | None = None
        self._leader: object | None = None
        self._wants_lead = False  # this connection holds the standby lock
        self._me = secrets.token_hex(8)

    def _connected(self) -> Connection:
        if self._connection is None or self._connection.invalidated:
            if self._leader:
                raise DatabaseError(f"The connection to the database {self.name} was lost.")
            self.close()
            self._connection = self._connect()
        return self._connection

    def _connect(self) -> Connection:
        with ExitStack() as on_error:
            connection = on_error.enter_context(self._engine.connect())
            self._connected_at = time.monotonic()
            driver: Any = connection.connection.dbapi_connection
            self._socket = socket.socket(fileno=socket.dup(driver.fileno()))
            with connection.begin():
                for setting in _SETTINGS:
                    connection.exec_driver_sql(f"SET {setting}")
                self._schema = connection.exec_driver_sql(f"SELECT {_SCHEMA}").scalar() or 0
            on_error.pop_all()
        return connection

    def _execute(self, statement: str) -> object:
        connection = self._connected()
        with connection.begin():
            result = connection.exec_driver_sql(statement)
            return result.scalar() if result.returns_rows else None

    @contextmanager
    def begin(self) -> Iterator[Connection]:
        try:
            connection = self._lock_transaction()
        except OperationalError as error:
            if not error.connection_invalidated:
                raise
            connection = (
                self._lock_transaction()
            )  # it had broken while idle, so nothing is done twice
        try:
            yield connection
            connection.commit()
        except DBAPIError as error:
            is_old = time.monotonic() - self._connected_at > READ_ONLY_RECONNECT_AFTER
            if is_old and isinstance(error.orig, psycopg.errors.ReadOnlySqlTransaction):
                connection.invalidate()
            raise
        finally:
            connection.rollback()

    def _lock_transaction(self) -> Connection:
        connection = self._connected()
        try:
            connection.exec_driver_sql(_BEGIN.format(self._schema))
        except DBAPIError:
            connection.rollback()
            raise
        return connection

    def find_damage(self, stop: threading.Event) -> str:
        """Reads every row, so that Postgres raises at a damaged page. It reads no index."""
        with self._engine.connect() as connection:
            connection.exec_driver_sql(f"SET lock_timeout = '{SERVER_TIMEOUT}s'")
            for table in metadata.tables:
                if not stop.is_set():
                    connection.exec_driver_sql(f"SELECT sum(length(t::text)) FROM {table} t")
        return ""

    def free_bytes(self) -> None:
        """Returns None, since Postgres does not tell its clients."""

    def announce(self, connection: Connection) -> None:
        """Notifies the listeners and commits, in one round trip."""
        connection.exec_driver_sql(f"NOTIFY {_CHANNEL}, '{self._me}'; COMMIT")

    async def changes(self, worker: ThreadPoolExecutor) -> AsyncIterator[None]:
        loop, changed, stop = asyncio.get_running_loop(), asyncio.Event(), threading.Event()

        def on_change() -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(changed.set)

        # A thread, since psycopg's async connections do not work on Windows' default event loop.
        threading.Thread(target=self._listen, args=(on_change, stop), daemon=True).start()
        try:
            while await changed.wait():
                changed.clear()
                yield
        finally:
            stop.set()

    def _listen(self, on_change: Callable[[], None], stop: threading.Event) -> None:
        _, arguments = self._engine.dialect.create_connect_args(self._engine.url)
        while not stop.is_set():
            with suppress(psycopg.Error), psycopg.connect(**arguments, autocommit=True) as listener:
                listener.execute(f"LISTEN {_CHANNEL}")
                on_change()  # whatever was announced while nobody listened
                while not stop.is_set():
                    for notice in listener.notifies(timeout=1):
                        if notice.payload != self._me:
                            on_change()
            stop.wait(1)

    def leader_lock(self, worker: ThreadPoolExecutor) -> "_AdvisoryLock":
        return _AdvisoryLock(self, worker)

    def take_lead(self, holder: object) -> bool:
        # A session may take its own lock twice, so other holders in this process are refused here.
        if self._leader or not self._execute(f"SELECT pg_try_advisory_lock({_LEADER_LOCK})"):
            return False
        self._leader = holder
        if (self._engine.dialect.server_version_info or ()) >= (14,):
            self._execute(f"SET idle_session_timeout = '{SERVER_TIMEOUT}s'")
        return True

    def is_led(self, connection: Connection) -> bool:
        return bool(connection.exec_driver_sql(_IS_HELD.format(_LEADER_LOCK)).scalar())

    def is_lead_wanted(self, connection: Connection) -> bool:
        return bool(connection.exec_driver_sql(_IS_HELD.format(_STANDBY_LOCK)).scalar())

    def set_lead_wanted(self, wanted: bool) -> None:
        if wanted != self._wants_lead:
            function = "pg_advisory_lock_shared" if wanted else "pg_advisory_unlock_shared"
            self._execute(f"SELECT {function}({_STANDBY_LOCK})")
            self._wants_lead = wanted

    def heartbeat(self) -> None:
        self._execute("SELECT 1")

    def give_up_lead(self, holder: object) -> None:
        if self._leader is holder:
            with suppress(DBAPIError, DatabaseError):
                self._execute(f"SELECT pg_advisory_unlock({_LEADER_LOCK})")
            self.close()
            self._leader = None
        with suppress(DBAPIError, DatabaseError):
            self.set_lead_wanted(False)

    def close(self) -> None:
        connection, self._connection, self._wants_lead = self._connection, None, False
        if connection:
            with suppress(DBAPIError):
                connection.close()
        if self._socket:
            self._socket.close()

    def interrupt(self) -> None:
        """Breaks the connection, to free a worker that hangs on it. Any thread may call this."""
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)


class _AdvisoryLock:
    def __init__(self, postgres: Postgres, worker: ThreadPoolExecutor) -> None:
        self._postgres = postgres
        self._worker = worker

    async def try_acquire(self) -> bool:
        try:
            return await self._in_worker(lambda: self._postgres.take_lead(self))
        except (DBAPIError, DatabaseError, TimeoutError):
            await self.release()
            return False

    async def mark_wanted(self) -> None:
        with suppress(DBAPIError, DatabaseError, TimeoutError):
            await self._in_worker(lambda: self._postgres.set_lead_wanted(True))

    async def lost(self) -> None:
        with suppress(DBAPIError, DatabaseError, TimeoutError):
            while True:
                await asyncio.sleep(HEARTBEAT)
                await self._in_worker(self._postgres.heartbeat)

    async def release(self) -> None:
        with suppress(TimeoutError):
            await self._in_worker(lambda: self._postgres.give_up_lead(self))

    async def _in_worker(self, work: Callable[[], T]) -> T:
        """Runs `work` in the database's thread, with a time limit.

        It runs even if the wait is cancelled, so that a release is never skipped.
        """
        done = asyncio.wrap_future(self._worker.submit(work))
        done.add_done_callback(lambda _: done.cancelled() or done.exception())
        try:
            async with asyncio.timeout(LEADER_TIMEOUT):
                return await asyncio.shield(done)
        except TimeoutError:
            self._postgres.interrupt()
            raise
