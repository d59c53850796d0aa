"""Control the false discovery rate when many colours are tested at once."""

import polars as pl

_FALSE_DISCOVERY_RATE = 0.05


def with_significance(rows: pl.DataFrame) -> pl.DataFrame:
    """Add `is_significant`, by applying the Benjamini-Hochberg procedure to the column `p_value`.

    The overall rows, whose `category` is null, and the rows by category answer different questions.
    So the two sets of tests are corrected separately. A null p-value is not significant.
    """
    is_overall = pl.col("category").is_null()
    p_value = pl.col("p_value")
    threshold = (_FALSE_DISCOVERY_RATE * p_value.rank("max") / p_value.count()).over(is_overall)
    cutoff = pl.when("is_below_threshold").then(p_value).max().over(is_overall)
    tested = rows.with_columns(is_below_threshold=p_value <= threshold)
    return tested.with_columns(is_significant=(p_value <= cutoff).fill_null(False)).drop(
        "is_below_threshold"
    )
