"""Run a user's SELECT on lazy tables, with Polars."""

import re
from collections.abc import Mapping

import polars as pl

from dyelot.errors import InputError

_COMMENT_OR_TEXT = re.compile(r"--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'", re.DOTALL)


def run_select(sql: str, tables: Mapping[str, pl.LazyFrame]) -> pl.LazyFrame:
    """Return the rows of a query on the named tables. Raises `InputError` for other statements."""
    if not re.match(
        r"[\s(]*(select|with|from|values)\b", _COMMENT_OR_TEXT.sub("", sql), re.IGNORECASE
    ):
        raise InputError("the query must be a SELECT, which may begin with WITH")
    return pl.SQLContext(dict(tables)).execute(sql)


def names_in(sql: str) -> set[str]:
    """Return every word of a query that could be the name of a table, in lower case."""
    return set(re.findall(r"\w+", _COMMENT_OR_TEXT.sub("", sql).lower()))


def sql_text(value: str) -> str:
    """Return a value as an SQL string literal."""
    return "'" + value.replace("'", "''") + "'"
