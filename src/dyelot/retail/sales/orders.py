"""Keep each order's lines from the latest export that has it.

An export speaks only for the days that it spans: an exchange next week, or a till that reuses its
numbers, leaves the first sale standing. One that has only an order's returns is adding to that
order, so it replaces nothing but the returns of those days.
"""

import polars as pl

from dyelot.retail.sales.export_log import SAME_LINE, line_hash
from dyelot.retail.sales.tills import unlike_exports

_VERSION = ["order_id", "date", "rank", "sold"]
"""An order's sold lines, or its returned ones, on one day in one export."""
_SOLD = (pl.col("quantity") > 0).fill_null(True)  # a cancelled line stands in for a sold one


def latest_of_each_order(lines: pl.LazyFrame, chunks: pl.DataFrame) -> pl.LazyFrame:
    """Drop the lines that a later export replaces. `lines` are those of `chunks`, with `rank`."""
    if chunks.filter(pl.col("with_id") > 0)["rank"].n_unique() < 2:
        return lines
    lines = lines.with_columns(sold=_SOLD)
    repeated = _of_repeated_orders(lines)
    outdated = _outdated(_versions(repeated), chunks, _other_tills(repeated, chunks))
    return lines.join(outdated, on=_VERSION, how="anti", maintain_order="left")


def _of_repeated_orders(lines: pl.LazyFrame) -> pl.LazyFrame:
    """Keep the lines of the orders that several exports have."""
    named = lines.drop_nulls("order_id").with_columns(key=pl.col("order_id").hash())
    ranks = named.group_by("key").agg(low=pl.col("rank").min(), high=pl.col("rank").max())
    repeated = ranks.filter(pl.col("low") < pl.col("high")).select("key")
    return named.join(repeated.collect(engine="streaming").lazy(), on="key")


def _other_tills(lines: pl.LazyFrame, chunks: pl.DataFrame) -> pl.DataFrame:
    """Return the pairs of exports that were said to add up, and are not one till's."""
    adding = chunks.filter(overlap="add")["rank"]
    pairs = unlike_exports(lines if len(adding) else lines.clear())
    return pairs.filter(pl.any_horizontal(pl.col("rank", "rank_later").is_in(adding.implode())))


def _versions(lines: pl.LazyFrame) -> pl.LazyFrame:
    versions = lines.group_by(_VERSION).agg(content=line_hash(SAME_LINE).sum())
    return versions.collect(engine="streaming").lazy()


def _outdated(versions: pl.LazyFrame, chunks: pl.DataFrame, tills: pl.DataFrame) -> pl.LazyFrame:
    """Pair each version with those of its order in later exports, and see if one replaces it."""
    spans = chunks.lazy().select("rank", "first", "last").unique()
    versions = versions.join(chunks.lazy().select("date", "rank", "place"), on=["date", "rank"])
    pairs = versions.join(versions.join(spans, on="rank"), on="order_id", suffix="_later")
    pairs = pairs.filter((pl.col("place") == pl.col("place_later")).fill_null(True))
    pairs = pairs.join(tills.lazy(), on=["rank", "rank_later"], how="anti")
    days_apart = (pl.col("date") - pl.col("date_later")).dt.total_days().abs()
    in_another_zone = (days_apart == 1) & (pl.col("content") == pl.col("content_later"))
    repeated = (pl.col("sold") == pl.col("sold_later")) & ((days_apart == 0) | in_another_zone)
    restated = pl.col("sold_later") & pl.col("date").is_between("first", "last")
    outdated = pairs.filter(pl.col("rank") < pl.col("rank_later"), repeated | restated)
    return outdated.select(_VERSION).collect(engine="streaming").lazy()
