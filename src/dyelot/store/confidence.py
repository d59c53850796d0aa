"""Count and describe the items whose colour family has a low confidence."""

from collections.abc import Mapping
from typing import Any

import polars as pl

DOUBTFUL_CONFIDENCE = 0.7
"""An item's family counts as doubtful if its confidence is below this threshold."""


def confidence_counts(items: pl.LazyFrame) -> dict[str, Any]:
    """Return counts that summarise how likely the items' colour families are to be right.

    An item's confidence is the probability that its colour family, such as blue, is right. The
    result has these keys:

    - `judged`: the number of items that have a confidence.
    - `doubtful`: the number whose confidence is below `DOUBTFUL_CONFIDENCE`.
    - `expected_wrong`: the expected number with a wrong family, which is the sum of 1 - confidence.
    """
    confidence = pl.col("confidence")
    counts = items.select(
        judged=confidence.count(),
        doubtful=(confidence < DOUBTFUL_CONFIDENCE).sum(),
        expected_wrong=(1 - confidence).sum().round().cast(pl.Int64),
    )
    return counts.collect().row(0, named=True)


def describe_confidence(counts: Mapping[str, int]) -> str:
    """Return a summary's text on how many items have a doubtful or wrong colour family.

    `counts` comes from `confidence_counts`. Its `judged`, the number of items that have a
    confidence, must not be 0.
    """
    judged, doubtful = counts["judged"], counts["doubtful"]
    return (
        f"{doubtful:,} of {judged:,} items ({doubtful / judged:.0%}) have a colour family with a "
        f"confidence under {DOUBTFUL_CONFIDENCE}. Expect about {counts['expected_wrong']:,} of the "
        f"{judged:,} items to have the wrong colour family."
    )
