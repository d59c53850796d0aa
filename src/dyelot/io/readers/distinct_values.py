"""Parse a long column quickly: parse only its distinct values, then map the results to its rows."""

from collections.abc import Sequence
from typing import TypeVar

import polars as pl

from dyelot.io.readers.table import ROW

Choice = TypeVar("Choice", bound=str)


def distinct_texts(rows: pl.DataFrame, column_name: str) -> pl.DataFrame:
    """Return each distinct value of a column as `text`, with the first `ROW` that holds it."""
    text = pl.col("text")
    # Consecutive rows often repeat a value, and dropping those repeats is cheaper than grouping.
    changes = rows.lazy().select(ROW, text=column_name).filter(text.ne_missing(text.shift()))
    return changes.group_by("text").agg(pl.col(ROW).min()).cast({"text": pl.String}).collect()


def map_categories(text: pl.Expr, categories: pl.Series, values: pl.Series) -> pl.Expr:
    """Map a categorical column to new values: `categories[i]` becomes `values[i]`, null stays null.

    Each row's category code is used as an index into an array of the values, which avoids hashing
    every row.
    """
    codes = categories.cast(pl.Categorical).to_physical()
    null_code = int(codes.to_numpy().max(initial=0)) + 1
    values_by_code = values.clear(null_code + 1).scatter(codes, values)
    return pl.lit(values_by_code).gather(text.to_physical().fill_null(null_code))


def fitting_choices(parsed: pl.DataFrame, choices: Sequence[Choice]) -> list[Choice]:
    """Return the ways of parsing, such as decimal marks, under which the most texts are valid.

    `parsed` has a column for each choice, which is null where a text is invalid under it.
    """
    fewest_invalid = min(parsed[choice].null_count() for choice in choices)
    return [choice for choice in choices if parsed[choice].null_count() == fewest_invalid]
