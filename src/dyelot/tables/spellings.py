"""Parse a long column by its few distinct spellings, and give each line its result."""

import polars as pl

from dyelot.tables.table import ROW


def distinct_spellings(lines: pl.DataFrame, name: str) -> pl.DataFrame:
    changes = (
        lines.lazy()
        .select(ROW, text=name)
        .filter(pl.col("text").ne_missing(pl.col("text").shift()))
    )
    return changes.group_by("text").agg(pl.col(ROW).min()).cast({"text": pl.String}).collect()


def looked_up(text: pl.Expr, spellings: pl.Series, values: pl.Series) -> pl.Expr:
    codes = spellings.cast(pl.Categorical).to_physical()
    by_code = values.clear(int(codes.to_numpy().max(initial=0)) + 2).scatter(codes, values)
    return pl.lit(by_code).gather(text.to_physical().fill_null(len(by_code) - 1))
