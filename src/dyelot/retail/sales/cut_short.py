"""Refuse an export that was read while it was being written, before it replaces a whole one."""

import os
from typing import Any, NamedTuple

import polars as pl

from dyelot.errors import InputError
from dyelot.retail.sales.export_log import SAME_LINE, is_at, scan_chunks, standing_chunks
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer

_COMPARED = ["order_id", *SAME_LINE]


class Ending(NamedTuple):
    """How a file of sales ends."""

    last_day: pl.DataFrame
    """Its lines of the day of its last line."""
    is_abrupt: bool


def ending_of(lines: pl.DataFrame, *, is_abrupt: bool) -> Ending:
    """Keep what `refuse_cut_short` needs. A lone line has nothing to be recognised by."""
    if lines.height < 2:
        return Ending(lines.clear(), is_abrupt)
    places = (lines["date"] == lines["date"][-1]).arg_true()
    return Ending(lines.slice(places[0]).filter(date=lines["date"][-1]), is_abrupt)


def refuse_cut_short(writer: Writer, run: Run, endings: list[Ending]) -> None:
    """Raise for a file of a load that stops in the middle of what an earlier export has."""
    chunks = standing_chunks(writer, str(run.name))
    for file, (ours, is_abrupt) in enumerate(endings):
        if ours.is_empty():
            continue
        of_day = chunks.filter(date=ours["date"][0])
        own = of_day.filter(run=run.number, file=file, overlap="check")
        if own.is_empty():
            continue
        before = of_day.filter(pl.col("rank") < own["rank"][0], is_at(own["place"][0])).tail(1)
        if before.is_empty():
            continue
        theirs = scan_chunks(writer, before).collect()
        whole = os.path.basename(before["source"][0])
        if is_abrupt and _stops_in_a_cell(ours, theirs):
            raise _refusal(own, f"its last line is only the start of that line in {whole}")
        if _stops_in_an_order(ours, theirs):
            order = ours["order_id"][-1]
            raise _refusal(own, f"it is a prefix of {whole}, which has more of order {order}")


def _starts(part: pl.DataFrame, whole: pl.DataFrame) -> bool:
    return part.select(_COMPARED).rows() == whole.head(part.height).select(_COMPARED).rows()


def _stops_in_an_order(ours: pl.DataFrame, theirs: pl.DataFrame) -> bool:
    order = ours["order_id"][-1]
    if order is None:  # a day that another export holds is passed over anyway
        return False
    ours, theirs = ours.filter(order_id=order), theirs.filter(order_id=order)
    return ours.height < theirs.height and _starts(ours, theirs)


def _stops_in_a_cell(ours: pl.DataFrame, theirs: pl.DataFrame) -> bool:
    if ours.height > theirs.height or not _starts(ours.head(-1), theirs):
        return False
    cut, whole = ours.row(-1, named=True), theirs.row(ours.height - 1, named=True)
    if all(cut[name] == whole[name] for name in _COMPARED):
        return False
    spelt = [(_spelt(cut[name]), _spelt(whole[name])) for name in cut]
    return any(part != full and full.startswith(part) for part, full in spelt)


def _spelt(value: Any) -> str:
    return "" if value is None else str(value).removesuffix(".0")


def _refusal(own: pl.DataFrame, sign: str) -> InputError:
    return InputError(
        f"{os.path.basename(own['source'][0])} looks cut short: {sign}. Export it again. If it "
        "is whole, and corrects that sale, load it with --overlap replace."
    )
