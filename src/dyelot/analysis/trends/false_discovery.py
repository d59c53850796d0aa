"""Keep many tests at once from raising false findings."""

import polars as pl

_FALSE_DISCOVERIES = 0.05


def with_sure(rows: pl.DataFrame) -> pl.DataFrame:
    """Add whether each row's `p` passes Benjamini and Hochberg's test, as `sure`.

    Overall and by category are two questions, and each is guarded by itself.
    """
    question = pl.col("category").is_null()
    p = pl.col("p")
    threshold = (_FALSE_DISCOVERIES * p.rank("max") / p.count()).over(question)
    largest_passing = pl.when("passes").then(p).max().over(question)
    passed = rows.with_columns(passes=p <= threshold)
    return passed.with_columns(sure=(p <= largest_passing).fill_null(False)).drop("passes")
