"""Runs the statements that every question needs on the driver's own cursor.

SQLAlchemy still builds and compiles them. Its execution, which this skips, costs more than twice
what SQLite does for such a statement. Use `tx.sql` for any other. Here a statement must be a
constant with no expanding parameter, and values are not converted: SQLite's booleans are integers.
"""

from collections import namedtuple
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Delete, Insert, Select, Update
from sqlalchemy.exc import DBAPIError

from halo_bot.store.database import Tx

Statement = Select[*tuple[Any, ...]] | Insert | Update | Delete
Values = Mapping[str, object]


@dataclass(frozen=True)
class _Compiled:
    sql: str
    constants: dict[str, object]  # the values that the statement itself holds
    order: list[str] | None  # of the parameters, if the driver takes them by position
    row_type: Any


_compiled: dict[tuple[Statement, str, tuple[str, ...]], _Compiled] = {}


def rows(tx: Tx, statement: Statement, values: Values) -> list[Any]:
    """Runs a statement that returns rows, and returns them as named tuples."""
    return _execute(tx.sql, statement, values)[0]


def first(tx: Tx, statement: Statement, values: Values) -> Any:
    """Runs a statement that returns at most one row, and returns that or None."""
    return next(iter(rows(tx, statement, values)), None)


def one(tx: Tx, statement: Statement, values: Values) -> Any:
    """Runs a statement that returns exactly one row, and returns that."""
    [row] = rows(tx, statement, values)
    return row


def write(tx: Tx, statement: Statement, values: Values) -> int:
    """Runs a statement that returns no rows, and returns how many it changed."""
    return _execute(tx.sql, statement, values)[1]


def run_sql(
    connection: Connection, sql: str, parameters: object = (), *, fetch: bool = False
) -> tuple[list[Any], int]:
    """Returns the rows and the row count of plain SQL. It raises the errors of SQLAlchemy."""
    driver: Any = connection.connection.dbapi_connection
    driver_error = connection.dialect.loaded_dbapi.Error
    try:
        cursor = driver.execute(sql, parameters)
        return cursor.fetchall() if fetch else [], cursor.rowcount
    except driver_error as error:
        raise DBAPIError.instance(sql, None, error, driver_error) from None


def _execute(connection: Connection, statement: Statement, values: Values) -> tuple[list[Any], int]:
    key = statement, connection.dialect.name, tuple(values)
    if key not in _compiled:
        _compiled[key] = _compile(connection, statement, values)
    compiled = _compiled[key]
    named = {**compiled.constants, **values}
    parameters = named if compiled.order is None else [named[name] for name in compiled.order]
    found, count = run_sql(connection, compiled.sql, parameters, fetch=bool(compiled.row_type))
    return [compiled.row_type._make(row) for row in found], count


def _compile(connection: Connection, statement: Statement, values: Values) -> _Compiled:
    compiled = statement.compile(connection, column_keys=list(values))
    names = [str(name) for name in statement.exported_columns.keys()]  # noqa: SIM118
    return _Compiled(
        compiled.string,
        {name: bind.value for bind, name in compiled.bind_names.items() if not bind.required},
        compiled.positiontup if compiled.positional else None,
        namedtuple("Row", names, rename=True) if names else None,
    )
