"""The data dictionary: each public table's columns, with their types and descriptions."""

import json
import tomllib
from importlib.resources import files
from typing import NamedTuple

import polars as pl

_TYPES: dict[str, tuple[pl.DataType, str]] = {
    "text": (pl.String(), "varchar"),
    "integer": (pl.Int64(), "bigint"),
    "byte": (pl.UInt8(), "utinyint"),
    "float": (pl.Float64(), "double"),
    "float32": (pl.Float32(), "float"),
    "boolean": (pl.Boolean(), "boolean"),
    "date": (pl.Date(), "date"),
    "time": (pl.Datetime("us"), "timestamp"),
    "UTC time": (pl.Datetime("us", "UTC"), "timestamptz"),
}
"""Each type's name in `tables.toml`, with its type in Polars and in DuckDB."""
_LIST_PREFIX = "list of "


class Column(NamedTuple):
    """A column of a public table."""

    type_name: str
    description: str

    @property
    def dtype(self) -> pl.DataType:
        """The column's type in Polars."""
        dtype = _TYPES[self.type_name.replace(_LIST_PREFIX, "")][0]
        for _ in range(self.type_name.count(_LIST_PREFIX)):
            dtype = pl.List(dtype)
        return dtype

    @property
    def sql_type(self) -> str:
        """The column's type in DuckDB."""
        name = _TYPES[self.type_name.replace(_LIST_PREFIX, "")][1]
        return name + "[]" * self.type_name.count(_LIST_PREFIX)


class TableDescription(NamedTuple):
    """A public table."""

    section: str
    """The heading under which the manual lists it."""
    row: str
    """Completes the sentence "A row is"."""
    columns: dict[str, Column]
    like: str | None
    """The table whose columns this one repeats, if any."""


def _read_tables() -> dict[str, TableDescription]:
    content = tomllib.loads(files("dyelot.store").joinpath("tables.toml").read_text("utf-8"))
    tables = {}
    for name, own in content["tables"].items():
        table = content["tables"].get(own.get("like"), {}) | own
        texts = content["shared"] | table.get("own", {})
        columns = {key: Column(*texts[key].split(": ", 1)) for key in table["columns"].split()}
        tables[name] = TableDescription(table["section"], table["row"], columns, own.get("like"))
    return tables


TABLES = _read_tables()


def as_markdown() -> str:
    """Return the manual's page that lists every table and column."""
    lines = ["# Columns", "", "This page is generated from the schema by `dyelot schema`."]
    for section in dict.fromkeys(table.section for table in TABLES.values()):
        lines += ["", f"## {section}"]
        for name, table in TABLES.items():
            if table.section == section:
                lines += ["", f"### `{name}`", "", f"A row is {table.row}.", *_column_lines(table)]
    return "\n".join(lines) + "\n"


def _column_lines(table: TableDescription) -> list[str]:
    if table.like:
        extra = [f"`{name}`" for name in table.columns if name not in TABLES[table.like].columns]
        return [f"It also has {' and '.join(extra)}."]
    rows = (
        f"| `{name}` | {type_name} | {text} |" for name, (type_name, text) in table.columns.items()
    )
    return ["", "| Column | Type | Meaning |", "|---|---|---|", *rows]


def as_dbt_sources(store: str) -> str:
    """Return a `sources.yml` with which dbt-duckdb reads the tables of a store in place."""
    location = f"{store.rstrip('/')}/{{name}}/*.parquet".replace("'", "''")
    reader = f"read_parquet('{location}', hive_partitioning = false)"
    lines = ["version: 2", "sources:", "  - name: dyelot", "    config:", "      meta:"]
    lines += [f"        external_location: {_quoted(reader)}", "    tables:"]
    for name, table in TABLES.items():
        lines += [
            f"      - name: {name}",
            f"        description: {_quoted(f'A row is {table.row}.')}",
        ]
        lines.append("        columns:")
        for column_name, column in table.columns.items():
            lines += [
                f"          - name: {_quoted(column_name)}",
                f"            data_type: {_quoted(column.sql_type)}",
                f"            description: {_quoted(column.description)}",
            ]
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    """Return a text as YAML, in which a JSON string is valid. Unquoted, `off` would be false."""
    return json.dumps(text, ensure_ascii=False)
