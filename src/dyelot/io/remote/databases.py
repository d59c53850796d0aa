"""Run a user's query on PostgreSQL, MySQL, DuckDB or SQLite, in a transaction that cannot write."""

import datetime as dt
import os
import re
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import polars as pl

from dyelot.errors import DyelotError, InputError, NetworkError
from dyelot.io.dated import Query
from dyelot.io.remote.secrets import fill_secrets
from dyelot.io.urls import REDACTED, is_database_url, is_url, redact_url

_FILE_SUFFIXES = (".duckdb", ".sqlite", ".sqlite3", ".db")
_ROWS_PER_FETCH = 100_000
_CONNECT_TIMEOUT_SECONDS = 20
_MYSQL_OPTIONS = ("ssl_ca", "ssl_cert", "ssl_key", "ssl_verify_identity", "unix_socket", "charset")
_TEMPORARY_FAILURE = re.compile(
    r"refused|timed? ?out|can't connect|lost connection|closed the connection|starting up|too many",
    re.IGNORECASE,
)


class _Server(NamedTuple):
    """The parts of a database's URL, with any secrets filled in."""

    user: str
    password: str
    address: str
    """The host, the port, the database and any options."""


def is_database(location: str) -> bool:
    """Return whether a location is a database server's URL, or a file of DuckDB or SQLite."""
    return is_database_url(location) or location.lower().endswith(_FILE_SUFFIXES)


def run_query(location: str, path: str, query: Query | None) -> pl.DataFrame:
    """Return the rows of a query. `path` is where a database in a file can be read."""
    name = redact_url(location)
    if query is None:
        raise InputError(
            f'{name} is a database, so it needs a query, such as --query "select * from orders". '
            "In a job's config, set `query` beside `source`."
        )
    server = _parse_url(location) if is_url(path) else None
    try:
        if server is None:
            return _query_file(path, query)
        return (_query_mysql if location.lower().startswith("m") else _query_postgresql)(
            server, query
        )
    except ImportError:
        raise InputError(f"{name} cannot be reached. Install dyelot's 'sql' extra.") from None
    except DyelotError:
        raise
    except Exception as error:  # each driver raises its own types
        cause = " ".join(str(error).split("\n\n")[0].split())
        if server and server.password:
            cause = cause.replace(server.password, REDACTED)
        error_type = NetworkError if server and _TEMPORARY_FAILURE.search(cause) else InputError
        raise error_type(f"the query of {name} failed: {cause}") from None


def _parse_url(url: str) -> _Server:
    """Split a URL at its last `@`, so that a password needs no escaping."""
    login, _, address = url.partition("://")[2].rpartition("@")
    user, *password = re.split(r":(?![^{]*\})", login, maxsplit=1)
    user, secret = (fill_secrets(unquote(part)) for part in (user, "".join(password)))
    return _Server(user, secret, fill_secrets(address))


def _bind(query: Query, marker: str) -> tuple[str, list[Any]]:
    """Return the SQL with a driver's markers for the date, and their values. `{}` is the number."""
    values: list[dt.date | str] = []

    def add_parameter(value: dt.date | str) -> str:
        values.append(value)
        return marker.format(len(values))

    return query.with_parameters(add_parameter), values


def _query_postgresql(server: _Server, query: Query) -> pl.DataFrame:
    from adbc_driver_postgresql import dbapi

    login = ":".join(quote(part, safe="") for part in (server.user, server.password)).rstrip(":")
    url = f"postgresql://{login}{'@' if login else ''}{server.address}"
    if "connect_timeout" not in url:
        url += f"{'&' if '?' in server.address else '?'}connect_timeout={_CONNECT_TIMEOUT_SECONDS}"
    sql, values = _bind(query, "${}")
    with dbapi.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION READ ONLY")
        cursor.execute(sql, values or None)
        table = cursor.fetch_arrow_table()
        rows = _from_arrow(table)
        if money := [field.name for field in table.schema if _postgresql_type(field) == "money"]:
            cursor.execute("SELECT scale(1::money::numeric)")  # the driver returns minor units
            rows = rows.with_columns(pl.col(money) / 10 ** cursor.fetchone()[0])
    return rows


def _postgresql_type(field: Any) -> str:
    """Return the name of the PostgreSQL type behind a field of an Arrow table, or else ""."""
    return str((field.metadata or {}).get(b"POSTGRESQL:type", b"").decode())


def _from_arrow(table: Any) -> pl.DataFrame:
    """Convert an Arrow table. Intervals are left out, since Polars has no type for them."""
    columns = []
    for field, values in zip(table.schema, table.columns, strict=True):
        storage = getattr(field.type, "storage_type", field.type)
        if "interval" not in str(storage):
            convert = _POSTGRESQL_TYPES.get(_postgresql_type(field), lambda same: same)
            columns.append(convert(pl.Series(field.name, values.cast(storage))))
    return _as_frame(columns)


def _parse_numeric(texts: pl.Series) -> pl.Series:
    """Return a NUMERIC column as floats. Whole numbers stay text, since they may be long ids."""
    has_fractions = texts.str.contains(".", literal=True).any()
    return texts.cast(pl.Float64, strict=False) if has_fractions else texts


def _format_uuid(uuids: pl.Series) -> pl.Series:
    return uuids.bin.encode("hex").str.replace("(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")


_POSTGRESQL_TYPES: dict[str, Callable[[pl.Series], pl.Series]] = {
    "numeric": _parse_numeric,
    "uuid": _format_uuid,
}
"""How to convert the types that the driver returns as text or as bytes."""


def _query_mysql(server: _Server, query: Query) -> pl.DataFrame:
    import pymysql

    address = urlsplit(f"//{server.address}")
    options: dict[str, Any] = dict(parse_qsl(address.query))
    if not options.keys() <= set(_MYSQL_OPTIONS):
        raise InputError(f"the URL of a MySQL database takes only {', '.join(_MYSQL_OPTIONS)}")
    connection = pymysql.connect(
        host=address.hostname,
        port=address.port or 0,
        database=unquote(address.path.lstrip("/")) or None,
        user=server.user or None,
        password=(server.password or os.environ.get("MYSQL_PWD", "")).encode(),
        connect_timeout=_CONNECT_TIMEOUT_SECONDS,
        cursorclass=pymysql.cursors.SSCursor,
        **options,
    )
    sql, values = _bind(query, "\0")
    with closing(connection):
        cursor = connection.cursor()
        cursor.execute("START TRANSACTION READ ONLY")
        cursor.execute(sql.replace("%", "%%").replace("\0", "%s"), values)
        return _fetch_rows(cursor)


def _query_file(path: str, query: Query) -> pl.DataFrame:
    """Query a DuckDB or an SQLite file. Either may be called `.db`, so its first bytes decide."""
    sql, values = _bind(query, "?")
    with open(path, "rb") as file:
        is_sqlite = file.read(6) == b"SQLite"
    if is_sqlite:
        import sqlite3

        with closing(
            sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True)
        ) as database:
            return _fetch_rows(database.execute(sql, list(map(str, values))))
    import duckdb

    with duckdb.connect(
        path, read_only=True, config={"autoinstall_known_extensions": False}
    ) as warehouse:
        rows = warehouse.sql(sql, params=values)
        return _as_frame([]) if rows is None else _from_arrow(rows.to_arrow_table())


def _fetch_rows(cursor: Any) -> pl.DataFrame:
    """Return all the rows of a cursor that gives tuples. SQLite may mix types in a column."""
    names = [column[0] for column in cursor.description or ()]
    parts = [_as_frame([pl.Series(name, []) for name in names])]
    while rows := cursor.fetchmany(_ROWS_PER_FETCH):
        columns = zip(names, zip(*rows, strict=True), strict=True)
        parts.append(
            pl.DataFrame([pl.Series(name, cells, strict=False) for name, cells in columns])
        )
    return pl.concat(parts, how="vertical_relaxed")


def _as_frame(columns: Sequence[pl.Series]) -> pl.DataFrame:
    names = [column.name for column in columns]
    if not names:
        raise InputError("the query returns no columns. It must be a SELECT.")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"the query returns two columns called {repeated[0]!r}. Rename one with AS."
        )
    return pl.DataFrame(columns)
