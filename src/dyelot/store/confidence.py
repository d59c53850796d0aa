"""How much of a catalogue's colours is doubtful."""

from collections.abc import Mapping
from typing import Any

import polars as pl

DOUBTFUL = 0.7  # a confidence under this


def confidence_counts(items: pl.LazyFrame) -> dict[str, Any]:
    """Count the items that have a confidence, the doubtful ones, and those likely to be wrong."""
    confidence = pl.col("confidence")
    counts = items.select(
        judged=confidence.count(),
        doubtful=(confidence < DOUBTFUL).sum(),
        expected_wrong=(1 - confidence).sum().round().cast(pl.Int64),
    )
    return counts.collect().row(0, named=True)


def describe_confidence(certainty: Mapping[str, int]) -> str:
    """Put those counts in words."""
    judged, doubtful = certainty["judged"], certainty["doubtful"]
    return (
        f"{doubtful:,} of {judged:,} families ({doubtful / judged:.0%}) have a confidence under "
        f"{DOUBTFUL}. Expect about {certainty['expected_wrong']:,} wrong in all."
    )
