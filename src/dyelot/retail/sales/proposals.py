"""Propose a quantity, a price or a total that no heading names, from a file's first rows."""

from itertools import permutations

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.flags import flag, map_flag
from dyelot.io.readings.headings import bare_heading
from dyelot.retail.sales.arithmetic import ROUNDING, mostly_equal
from dyelot.retail.sales.quantities import could_be_units, is_net_quantity

_MIN_UNDISCOUNTED = 0.1  # of the lines, in a column that is their total
_DEEPEST_DISCOUNT = 0.8  # of the price; few discounts are deeper
_MAX_COLUMNS_TRIED = 12  # against each other


def propose_amount_columns(file: FeedFile) -> None:
    """Decide on the columns of units and money that the headings leave open."""
    _use_net_quantity(file)
    if _is_open(file, "quantity"):
        _propose_quantity(file)
    if file.preset or not _is_open(file, "revenue"):
        return
    if _is_open(file, "price"):
        _propose_price_and_total(file)
    elif file.has("price"):
        _propose_total(file)
    if file.has("price") and not (file.chosen("revenue") or file.is_stated("price")):
        _refuse_two_prices(file)


def _is_open(file: FeedFile, field: str) -> bool:
    return not (file.chosen(field) or file.is_decided(field))


def _use_net_quantity(file: FeedFile) -> None:
    """Read a lone net quantity as the quantity, and take no refunds off it a second time."""
    if file.has("net_quantity") and _is_open(file, "quantity"):
        file.move("net_quantity", "quantity")
    if is_net_quantity(file):
        for field in filter(file.has, ("refunded_quantity", "cancelled_quantity", "returned")):
            if not file.is_given(field):
                file.forget(field, "the quantity is net already")


def _unused_numbers(file: FeedFile) -> dict[str, pl.Series]:
    """Return the first numbers of each unused column that holds numbers, by its heading."""
    found = {
        heading: file.sample(at).numbers_by_row for at, heading in file.unused_columns().items()
    }
    return {
        heading: numbers
        for heading, numbers in found.items()
        if heading
        and numbers is not None
        and not file.vocabulary.words("running").found_in(heading)
    }


def _numbers_of(file: FeedFile, field: str | None) -> pl.Series | None:
    """Return the first numbers of a field, if it is read from a column."""
    column = file.column(field) if field and file.has(field) else None
    return None if column is None else file.sample(column).numbers_by_row


def _propose_quantity(file: FeedFile) -> None:
    """Take a column that gives a total when multiplied by a price, or the only one named so."""
    unused, words = _unused_numbers(file), file.vocabulary.words
    price, total = _numbers_of(file, "price"), _numbers_of(file, file.chosen("revenue"))
    for heading, units in unused.items():
        if not could_be_units(units) or (units.abs() == 1).all():
            continue
        others = [unused[other] for other in unused if other != heading][:_MAX_COLUMNS_TRIED]
        if price is not None:
            pairs = [(price, other) for other in (others if total is None else [total])]
        else:  # of two whole factors, either could be the quantity
            pairs = [
                (other, total)
                for other in others
                if total is not None and not could_be_units(other)
            ]
        if any(mostly_equal(units * each, whole) for each, whole in pairs):
            file.decide("quantity", heading)
            return
    named = [
        h for h in unused if words("units").found_in(h) and not words("other_units").found_in(h)
    ]
    if len(named) == 1 and unused[named[0]].abs().sum():
        file.decide("quantity", *named)


def _propose_price_and_total(file: FeedFile) -> None:
    """Take a price and a total that fit, if they are the only such pair, as a cost may fit too."""
    units = _numbers_of(file, "quantity")
    if units is None or (units.abs() == 1).all():
        return
    unused, other_money = _unused_numbers(file), file.vocabulary.words("other_money")
    headings = [heading for heading in unused if not other_money.found_in(heading)]
    pairs = [
        (price, total)
        for price, total in permutations(headings[:_MAX_COLUMNS_TRIED], 2)
        if unused[total].abs().sum() and mostly_equal(units * unused[price], unused[total])
    ]
    if len(pairs) == 1:
        file.decide("price", pairs[0][0])
        file.decide("revenue", pairs[0][1])


def _propose_total(file: FeedFile) -> None:
    """Take a column of takings that is at times the quantity times the price, and never more.

    Raises for such a column whose heading does not say whose money it is.
    """
    units, price = _numbers_of(file, "quantity"), _numbers_of(file, "price")
    if units is None or price is None:
        return
    words = file.vocabulary.words
    totals = {
        heading: numbers.abs().sum()
        for heading, numbers in _unused_numbers(file).items()
        if not words("other_money").found_in(heading) and _looks_like_total(units, price, numbers)
    }
    named = [heading for heading in totals if words("money").found_in(heading)]
    if named and file.is_first:
        file.decide("revenue", min(named, key=totals.__getitem__))
        return
    gross = float((units * price).abs().sum())
    for heading in (heading for heading in totals if totals[heading] < gross - ROUNDING):
        raise InputError(
            f"{file.name}: {heading!r} is the quantity times the price on some lines, and less on "
            f"others. If it is what was paid, pass {map_flag('revenue', heading)}, and the first "
            f"lines come to {totals[heading]:,.2f}. If not, pass {flag('ignore', heading)}, and "
            f"they come to {gross:,.2f}."
        )


def _looks_like_total(units: pl.Series, price: pl.Series, total: pl.Series) -> bool:
    """Return whether a column is the quantity times the price, less a discount on some lines."""
    lines = pl.DataFrame({"units": units, "price": price, "total": total})
    lines = lines.select(pl.all().abs()).drop_nulls(["units", "price"]).fill_null(0)
    gross = pl.col("units") * pl.col("price")
    discount = gross - pl.col("total")
    # Only a line of several units tells a total from a second price.
    at_times_equal = (discount.filter(pl.col("units") > 1).abs() < ROUNDING).mean()
    often_tiny = (discount > _DEEPEST_DISCOUNT * gross).mean() > _MIN_UNDISCOUNTED
    fits = (at_times_equal >= _MIN_UNDISCOUNTED) & (discount > -ROUNDING).all() & ~often_tiny
    return bool(lines.select(fits).item())


def _refuse_two_prices(file: FeedFile) -> None:
    """Raise for a `Sale price` beside a bare `Price`. It may be what was paid, or only an offer."""
    vocabulary, table, price = file.vocabulary, file.table, file.column("price")
    bare = bare_heading(file.source("price"), vocabulary)
    if price is None or bare in vocabulary.words("sale_price") or "paid" in bare or "sold" in bare:
        return
    for column, heading in file.unused_columns().items():
        if heading in vocabulary.words("sale_price"):
            differing = table.rows.filter(table.text(column) != table.text(price))
            if differing.head(1).collect().height:
                raise InputError(
                    f"{file.name} has both {file.source('price')!r} and {heading!r}, and either "
                    f"could be what was paid. Pass {map_flag('price', heading)} or "
                    f"{map_flag('price', file.source('price'))}."
                )
