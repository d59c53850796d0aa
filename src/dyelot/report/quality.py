"""What a reader should know before trusting the report, and what to mend."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from dyelot.analysis.trends.calendar import span
from dyelot.analysis.trends.facts import Facts
from dyelot.analysis.trends.pricing import off_scale
from dyelot.analysis.trends.shares import currencies
from dyelot.feedback.summary import pluralise
from dyelot.products.items.photo_checks import AGREES
from dyelot.report import columns
from dyelot.report.columns import Column, Grid, clipped, grid
from dyelot.report.source import Source

_SHOWN = 10  # periods or currencies in a sentence
_NAMED_OVERALL, _NAMED_IN_CATEGORY = 100, 20  # failed photos or unmatched SKUs
_LONGEST = 200  # characters of a name
FAILED = [
    columns.ITEM,
    Column("image", "Photo"),
    Column("reason", "Why"),
    Column("detail", "Detail", is_minor=True),
]
MISLEADING = [
    columns.ITEM,
    Column("photo_family", "In the photo"),
    Column("family", "As measured"),
    Column("delta_e", "dE00", columns.TENTHS),
    Column("sample_id", "Sample", is_minor=True),
    columns.UNITS,
]
UNMATCHED = [Column("sku", "SKU"), columns.UNITS]


class Faults(NamedTuple):
    """The first of a list of things to mend."""

    title: str
    note: str
    table: Grid


def failed_photos(source: Source, items: pl.DataFrame) -> pl.DataFrame:
    """Return the photos that failed, with their item's `category`, the best sellers' first."""
    failed = source.read("images").filter(pl.col("reason") != "no_image").collect()
    failed = failed.join(items.select("item_id", "category", "units"), on="item_id", how="left")
    return failed.sort(-pl.col("units").fill_null(0), "item_id", "image")


def unmatched_skus(source: Source) -> pl.DataFrame:
    """Return the SKUs that sold and have no item, the heaviest first."""
    rows = source["matches"].filter(pl.col("item_id").is_null())
    return rows.with_columns(pl.col("sku").fill_null("(no SKU)")).sort(
        -pl.col("units").abs(), "sku"
    )


def misleading_photos(source: Source, items: pl.DataFrame) -> pl.DataFrame:
    """Return the photos that are far from their item's measurement, the furthest first."""
    rows = source["photo_checks"].filter(pl.col("verdict") != AGREES)
    rows = rows.join(items.select("item_id", "category", "units"), "item_id", maintain_order="left")
    return rows.with_columns(ink="photo_hex", second_ink="hex")


class FaultList(NamedTuple):
    """Things to mend, in all categories."""

    title: str
    rows: pl.DataFrame
    shown: list[Column]
    table: str


def fault_lists(source: Source, items: pl.DataFrame) -> list[FaultList]:
    """Return every such list. An unmatched SKU is in no category."""
    unlike = misleading_photos(source, items)
    return [
        FaultList("Failed photos", failed_photos(source, items), FAILED, "images"),
        FaultList("Photos unlike their measurement", unlike, MISLEADING, "photo_checks"),
        FaultList("Unmatched SKUs", unmatched_skus(source), UNMATCHED, "matches"),
    ]


def faults(lists: list[FaultList], category: str | None) -> list[Faults]:
    """Return the first of each list for one view."""
    most = _NAMED_OVERALL
    if category is not None:
        most = _NAMED_IN_CATEGORY
        lists = [
            own._replace(rows=own.rows.filter(category=category))
            for own in lists
            if "category" in own.rows.columns
        ]
    found = []
    for title, rows, shown, table in lists:
        note = (
            f"The first {most} are here, and all in the table `{table}`."
            if rows.height > most
            else ""
        )
        first = rows.head(most).with_columns(pl.col(pl.String).str.head(_LONGEST))
        name = title.lower().replace(" ", "-")
        if rows.height:
            found.append(Faults(f"{title}: {rows.height:,}", note, grid(name, first, shown)))
    return found


def data_quality(facts: Facts, category: str | None) -> list[str]:
    """Return a sentence for each thing that one view leaves out or is in doubt about."""
    sold = facts.sold if category is None else facts.sold.filter(category=category)
    of_the_shop = []
    if category is None:
        of_the_shop = [
            f"{facts.matches.shown_share:.1%} of units are matched to an item.",
            *trading_doubts(facts),
        ]
    return [*of_the_shop, *_left_out(sold), *_doubtful_periods(facts), *_several_currencies(facts)]


def trading_doubts(facts: Facts) -> list[str]:
    """Say why figures of `trading` are missing although the store seems to have their inputs."""
    doubts = []
    if strays := facts.unmatched_stock:
        doubts.append(
            f"The stock of {pluralise(len(strays), 'SKU')} has no item and is left out, such as "
            f"{clipped(strays[0])!r}."
        )
    if codes := off_scale(facts.sold):
        named = ", ".join(clipped(code) for code in codes[:_SHOWN] if code)
        doubts.append(
            f"Hardly a sale{' in ' if named else ''}{named} is at its listed full price, so "
            "`full_price_share` is null. Is tax in one and not the other?"
        )
    if facts.calendar.settings.by == "season" and facts.cells["season"].is_null().all():
        doubts.append("No item has a `season`, so `trading` is not parted by it.")
    return doubts


def revenue_basis(source: Source) -> str:
    """Say what last week's revenue is in, or why there is none although sales have it."""
    week = source["last_week"]
    if currency := week["currency"][0]:
        return f"Revenue is in {clipped(currency)}."
    if not week["revenue"].count() and source["revenues"]["currency"].n_unique() > 1:
        return "Revenue is left out, since sales are in several currencies: see `revenues`."
    return ""


def _left_out(sold: pl.DataFrame) -> Iterator[str]:
    returns, adjustments = sold.select(pl.col("returns", "adjustments").sum()).row(0)
    traded = pl.sum("units") - pl.sum("adjustments")
    if colourless := sold.filter(family="unassigned").select(traded).item():
        yield f"The shares leave out {pluralise(colourless, 'unit')} of items without a colour."
    if returns:
        yield f"Units are net of {returns:,} returned."
    if adjustments:
        yield f"No colour counts the {pluralise(-adjustments, 'unit')} written off."


def _doubtful_periods(facts: Facts) -> Iterator[str]:
    calendar = facts.calendar
    sold = set(facts.sold["number"].unique())
    partial = sorted(sold - set(calendar.complete))
    if partial:
        named = "; ".join(span(*calendar.days([number])) for number in partial[-_SHOWN:])
        yield f"Partial, and so kept out of changes and forecasts: {named}."
    empty = set(calendar.span) - sold
    if empty:
        yield (
            f"The shop had no sales at all in {pluralise(len(empty), calendar.settings.period)}, "
            "which nothing is compared with. Is an export missing?"
        )


def _several_currencies(facts: Facts) -> Iterator[str]:
    codes = currencies(facts)
    if len(codes) > 1:
        named = ", ".join(clipped(code) or "unnamed" for code in codes[:_SHOWN])
        yield (
            f"Sales are in several currencies ({named}), which are never added: see the table "
            "`revenues`."
        )
