"""The schemas of the public tables, which `tables.toml` defines, and helpers to apply them."""

from collections.abc import Mapping
from pathlib import Path
from typing import IO

import polars as pl

from dyelot.store.dictionary import TABLES

Schema = Mapping[str, pl.DataType]

SCHEMAS: dict[str, dict[str, pl.DataType]] = {
    name: {key: column.dtype for key, column in table.columns.items()}
    for name, table in TABLES.items()
}
ITEM_DETAILS = {
    name: SCHEMAS["items"][name]
    for name in (
        "category",
        "title",
        "label",
        "launched",
        "ended",
        "style",
        "season",
        "full_price",
        "cost",
    )
}
"""The item attributes that a listing gives. Each is read, logged and published by this name."""
TREND_TABLES = (
    *("trends", "shade_trends", "category_trends", "category_shade_trends", "matches", "revenues"),
    *("trading", "outlook", "shade_outlook", "appeal", "shade_appeal", "forecasts", "combinations"),
    *("last_week", "item_sales", "category_forecasts", "advice"),
)
"""The tables that a `trends` run publishes."""


def scan_with_schema(
    schema: Schema, files: list[Path] | list[IO[bytes]], path_column: str | None = None
) -> pl.LazyFrame:
    """Scan Parquet files lazily with the given schema, whichever version of dyelot wrote them.

    Columns that a file lacks are null, and columns that are not in the schema are ignored. With no
    files, the result is an empty frame. A `path_column` is added with the path of each row's file.
    """
    if not files:
        return pl.LazyFrame(schema=schema)
    return pl.scan_parquet(
        files,
        glob=False,
        include_file_paths=path_column,
        schema=dict(schema),
        missing_columns="insert",
        extra_columns="ignore",
        cast_options=pl.ScanCastOptions(
            missing_struct_fields="insert", extra_struct_fields="ignore"
        ),
    )


def conform(
    schema: Schema, rows: pl.LazyFrame | pl.DataFrame, *, pad: bool = False
) -> pl.LazyFrame:
    """Select the columns of `schema` from `rows`, in the schema's order and cast to its types.

    With `pad`, columns that `rows` lacks are added as nulls. Without it they are an error.
    """
    rows = rows.lazy()
    if pad:
        present = rows.collect_schema()
        rows = rows.with_columns(**dict.fromkeys(name for name in schema if name not in present))
    return rows.select(pl.col(name).cast(dtype) for name, dtype in schema.items())


def is_readable_parquet(path: Path) -> bool:
    """Return whether a Parquet file exists and its schema can be read.

    This detects a truncated or overwritten file, but does not read the rows.
    """
    try:
        pl.scan_parquet(path, glob=False).collect_schema()
    except (OSError, pl.exceptions.PolarsError):
        return False
    return True
