"""Parse a long column by its few distinct spellings, and give each line its result."""

import polars as pl

from dyelot.io.readers.table import ROW


def distinct_spellings(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """Return each spelling in a column as `text`, with the first `ROW` that holds it."""
    text = pl.col("text")
    # Neighbours are often alike, and comparing them is cheaper than grouping them.
    changes = rows.lazy().select(ROW, text=name).filter(text.ne_missing(text.shift()))
    return changes.group_by("text").agg(pl.col(ROW).min()).cast({"text": pl.String}).collect()


def looked_up(text: pl.Expr, spellings: pl.Series, values: pl.Series) -> pl.Expr:
    """Replace each of `spellings` in a categorical column by its value. Null stays null.

    A category's code indexes an array of the values, so no line is hashed.
    """
    codes = spellings.cast(pl.Categorical).to_physical()
    null_code = int(codes.to_numpy().max(initial=0)) + 1
    by_code = values.clear(null_code + 1).scatter(codes, values)
    return pl.lit(by_code).gather(text.to_physical().fill_null(null_code))
