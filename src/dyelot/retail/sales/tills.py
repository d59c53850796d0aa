"""Tell two tills that share order numbers from two exports of one till."""

import os

import polars as pl

from dyelot.errors import InputError
from dyelot.retail.sales.export_log import feed_pointers, is_at, scan_chunks, standing_chunks
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer

_UNLIKE_SHARE = 1 / 3  # of the shared orders: a correction changes all the SKUs of far fewer
_ENOUGH = 3  # unlike orders, to overrule the exports' dates or their like orders


def unlike_exports(lines: pl.LazyFrame) -> pl.DataFrame:
    """Return the pairs of `rank` and `rank_later` in which one number often means other goods.

    `shared` counts the order numbers that both have, and `unlike` those with no SKU in common.
    """
    sold = lines.filter((pl.col("quantity") > 0).fill_null(True)).drop_nulls("order_id")
    orders = sold.group_by("order_id", "rank").agg(skus=pl.col("sku").fill_null("").hash())
    pairs = orders.join(orders, on="order_id", suffix="_later")
    in_common = pl.col("skus").list.set_intersection("skus_later").list.len()
    return (
        pairs.filter(pl.col("rank") < pl.col("rank_later"))
        .group_by("rank", "rank_later")
        .agg(shared=pl.len(), unlike=(in_common == 0).sum())
        .filter(pl.col("unlike") >= _UNLIKE_SHARE * pl.col("shared"))
        .collect()
    )


def refuse_other_till(writer: Writer, run: Run) -> None:
    """Raise if an export of a load would replace, or be replaced by, another till's orders."""
    chunks = standing_chunks(writer, str(run.name)).filter(pl.col("with_id") > 0)
    chunks = chunks.filter((pl.col("overlap") != "add").all().over("rank"))
    is_new = pl.col("batch") == pl.format("{}-{}", "run", "file")
    for rank in chunks.filter(is_new, run=run.number, overlap="check")["rank"].unique().sort():
        own = chunks.filter(rank=rank)
        rivals = _rivals(own, chunks, feed_pointers(writer, str(run.name)))
        if rivals.is_empty():
            continue
        theirs = scan_chunks(writer, rivals)
        ours = scan_chunks(writer, own).join(theirs, on="order_id", how="semi")
        for pair in unlike_exports(pl.concat([ours, theirs])).iter_rows(named=True):
            if rank in (pair["rank"], pair["rank_later"]):
                other = rivals.filter(rank=pair["rank"] + pair["rank_later"] - rank)
                _refuse_if_sure(writer, own, other, pair["unlike"], pair["shared"])


def _rivals(own: pl.DataFrame, chunks: pl.DataFrame, pointers: pl.DataFrame) -> pl.DataFrame:
    """Return other exports' chunks in an export's span. One that repeats a day of it is its kin."""
    kin = pointers.join(own, on=["date", "digest"], how="semi")["rank"]
    within = pl.col("date").is_between(own["first"][0], own["last"][0])
    return chunks.filter(within, is_at(own["place"][0]), ~pl.col("rank").is_in(kin.implode()))


def _refuse_if_sure(
    writer: Writer, own: pl.DataFrame, other: pl.DataFrame, unlike: int, shared: int
) -> None:
    days = {run.number: run.day for run in writer.loads("sales")}
    both_dated = not (own["undated"][0] or other["undated"][0])
    may_correct = both_dated and days[own["run"][0]] != days[other["run"][0]]
    if unlike < _ENOUGH and (unlike == 1 or unlike < shared or may_correct):
        return
    as_loaded = pl.concat([own.head(1), other.head(1)]).sort("run", "file")
    earlier, later = map(os.path.basename, as_loaded["source"])
    raise InputError(
        f"{later} and {earlier} share {shared:,} order numbers, and {unlike:,} of those orders "
        f"have no SKU in common, so they may be two tills'. If {later} has other sales, load it "
        "under its own --feed, or with --overlap add. If it corrects those orders, load it with "
        "--overlap replace."
    )
