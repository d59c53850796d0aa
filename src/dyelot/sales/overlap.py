"""Count each sale once, however exports overlap or repeat.

With order ids, a later export replaces an order's lines. Without them, exports that share a day
overlap if one holds all the other's lines for that day.
"""

import os
import shutil
from typing import Any

import polars as pl

from dyelot.errors import InputError
from dyelot.sales.history import batch_file, line_hash, scan_chunks, standing_chunks
from dyelot.store.layout import part_name
from dyelot.store.ledger import Run
from dyelot.store.schemas import SCHEMAS
from dyelot.store.writer import Writer

_SAME_LINE = ["sku", "quantity", "revenue", "currency", "channel"]


def publish_sales(writer: Writer, feed: str) -> None:
    """Stage a feed's part of the `sales` table."""
    changes, chunks = writer.changes, standing_chunks(writer, feed)
    target = writer.layout.root / "sales" / f"{part_name(feed)}.parquet"
    others = {run.name for run in writer.loads("sales") if run.name and run.name != feed}
    if chunks.is_empty():
        changes.publish("sales", pl.LazyFrame(schema=SCHEMAS["sales"]), part_name(feed))
    elif _is_one_whole_batch(writer, chunks):
        shutil.copyfile(batch_file(writer, chunks["batch"][0]), changes.stage(target))
    else:
        chunks, bare = _by_day(writer, chunks)
        lines = _by_order(scan_chunks(writer, chunks), chunks).drop_nulls("quantity")
        if bare.height:
            displaced = bare.lazy().select("date", "rank", order_id=pl.lit(None, pl.String))
            lines = lines.join(
                displaced,
                on=["date", "rank", "order_id"],
                how="anti",
                nulls_equal=True,
                maintain_order="left",
            )
        changes.publish("sales", lines, part_name(feed))
    changes.keep_parts("sales", map(part_name, {feed, *others}))


def check_overlap(writer: Writer, run: Run) -> None:
    """Raise if the days of a load that is not yet published are ambiguous."""
    chunks = standing_chunks(writer, str(run.name))
    _by_day(writer, chunks.filter((pl.col("run") == run.number).any().over("date")))


def _is_one_whole_batch(writer: Writer, chunks: pl.DataFrame) -> bool:
    if chunks["batch"].n_unique() > 1 or chunks["rank"].n_unique() > 1 or chunks["cancelled"].sum():
        return False
    stored = pl.scan_parquet(batch_file(writer, chunks["batch"][0]), glob=False).select(pl.len())
    return bool(stored.collect().item() == chunks["lines"].sum())


def _by_order(lines: pl.LazyFrame, chunks: pl.DataFrame) -> pl.LazyFrame:
    """Keep each order's lines from the latest export that has it.

    An export speaks only for the days that it spans: an exchange next week, or a till that reuses
    its numbers, leaves the first sale standing. One that has only an order's returns is adding to
    that order, so it replaces nothing but the returns of those days.
    """
    if chunks.filter(pl.col("with_id") > 0)["rank"].n_unique() < 2:
        return lines
    named = lines.drop_nulls("order_id").with_columns(key=pl.col("order_id").hash())
    ranks = named.group_by("key").agg(low=pl.col("rank").min(), high=pl.col("rank").max())
    repeated = (
        ranks.filter(pl.col("low") < pl.col("high")).select("key").collect(engine="streaming")
    )
    version, sold = ["order_id", "date", "rank", "sold"], (pl.col("quantity") > 0).fill_null(True)
    versions = named.join(repeated.lazy(), on="key").with_columns(sold=sold).group_by(version)
    earlier = versions.agg(content=line_hash(_SAME_LINE).sum()).collect(engine="streaming").lazy()
    later = earlier.join(chunks.lazy().select("rank", "first", "last").unique(), on="rank")
    apart, same = (
        (pl.col("date") - pl.col("date'")).dt.total_days().abs(),
        pl.col("content") == pl.col("content'"),
    )
    whole = pl.col("sold'") & pl.col("date").is_between("first", "last")
    again = (pl.col("sold") == pl.col("sold'")) & (
        (apart == 0) | ((apart == 1) & same)
    )  # or in another time zone
    stale = earlier.join(later, on="order_id", suffix="'").filter(
        pl.col("rank") < pl.col("rank'"), whole | again
    )
    stale = stale.select(version).collect(engine="streaming").lazy()
    return lines.with_columns(sold=sold).join(stale, on=version, how="anti", maintain_order="left")


def _by_day(writer: Writer, chunks: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Settle the days on which lines without ids meet another export's.

    Returns the chunks that stay, and those of them whose lines without ids do not.
    """
    bare = pl.col("with_id") < pl.col("lines")
    shared = chunks.filter(pl.len().over("date") > 1, bare.any().over("date"))
    if shared.is_empty():
        return chunks, shared
    # Where every export has ids, only the odd lines without one are in question.
    whole_days = shared.filter(with_id=0)["date"].implode()
    lines = scan_chunks(writer, shared).filter(
        pl.col("date").is_in(whole_days) | pl.col("order_id").is_null()
    )
    tallies = (
        lines.group_by("date", "rank", line=line_hash(_SAME_LINE)).len().collect(engine="streaming")
    )
    sizes = {
        (day, rank): n
        for day, rank, n in tallies.group_by("date", "rank").agg(pl.col("len").sum()).rows()
    }
    by_day = tallies.partition_by("date", as_dict=True)
    losers = []
    for (day,), own in shared.group_by("date", maintain_order=True):
        rivals = [chunk for chunk in own.to_dicts() if (day, chunk["rank"]) in sizes]
        losers += _losers(rivals, by_day[day,], {c["rank"]: sizes[day, c["rank"]] for c in rivals})
    lost = pl.DataFrame(losers, chunks.schema)
    gone = lost.filter(pl.col("date").is_in(whole_days))
    return chunks.join(gone, on=["date", "rank"], how="anti"), lost.join(
        gone, on=["date", "rank"], how="anti"
    )


def _losers(
    rivals: list[dict[str, Any]], tallies: pl.DataFrame, sizes: dict[int, int]
) -> list[dict[str, Any]]:
    """Return the chunks of one day, given oldest first, that another makes needless."""
    counts = {rank: part.select("line", "len") for (rank,), part in tallies.group_by("rank")}

    def holds(one: dict[str, Any], other: dict[str, Any]) -> bool:
        both = counts[other["rank"]].join(counts[one["rank"]], on="line", how="left")
        return bool((both["len"] <= both["len_right"].fill_null(0)).all())

    start = max((i for i, chunk in enumerate(rivals) if chunk["overlap"] == "replace"), default=0)
    losers, kept = rivals[:start], list[dict[str, Any]]()
    for chunk in sorted(
        rivals[start:], key=lambda c: (-sizes[c["rank"]], not c["with_id"], -c["rank"])
    ):
        apart = [other for other in kept if "add" in (chunk["overlap"], other["overlap"])]
        same = [other for other in apart if sizes[other["rank"]] == sizes[chunk["rank"]]]
        checked = [other for other in kept if other not in apart]
        if any(holds(other, chunk) for other in checked + same):
            losers.append(chunk)
            continue
        for other in checked:
            if not (
                chunk["with_id"] and other["with_id"] and any(not c["with_id"] for c in rivals)
            ):
                raise _ambiguous(chunk, other)
        kept.append(chunk)
    return losers


def _ambiguous(one: dict[str, Any], other: dict[str, Any]) -> InputError:
    earlier, later = (
        os.path.basename(c["source"]) for c in sorted((one, other), key=lambda c: c["rank"])
    )
    return InputError(
        f"{later} and {earlier} both have sales on {one['date']}, without order ids, and "
        "neither holds all the other's lines, so they may or may not be the same sales. If "
        f"{later} has other sales, load it under its own --feed, or with --overlap add. If it "
        "corrects those days, load it with --overlap replace. If it has order ids, name them "
        "with --map order_id=COLUMN."
    )
