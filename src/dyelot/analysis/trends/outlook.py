"""Verdicts: has a colour's share of units changed, beyond what a few items' luck explains?

Units of one item rise and fall together, so the item is the unit of chance. The change in a share
is linearised as a sum over items, whose spread within each colour gives its standard error.
"""

import datetime as dt

import numpy as np
import polars as pl
from scipy.special import stdtr, stdtrit

from dyelot.analysis.trends.calendar import Calendar
from dyelot.analysis.trends.facts import CELL, HAS_FAMILY, Facts
from dyelot.analysis.trends.false_discovery import with_sure
from dyelot.analysis.trends.range_effects import range_basis, range_index, with_effects
from dyelot.analysis.trends.shares import overall_and_by_category

_UPPER_QUANTILE = 0.975  # of a 95% interval
_FEWEST_ITEMS = 3  # with fewer items or units, the verdict is `too_few`
_FEWEST_UNITS = 30
_LEAST_CHANGE = 0.001  # a smaller one is no movement, however sure
_SMALL_PART = 0.15  # of a share: a change within it is small
_SMALL_BOUNDS = (0.0025, 0.025)  # on that, in share
_OF_WEEKS = (
    "options_recent",
    "options_earlier",
    "with_price",
    "cheap",
    "stock_weeks",
    "empty_weeks",
)
_PRODUCTS = ("xx", "xy", "yy")


def outlook_table(facts: Facts, keys: list[str]) -> pl.DataFrame:
    """Return a row for each colour that `keys` name, overall and in each category."""
    changes = with_effects(_changes(_with_shares(_centred(_moments(facts, keys)))))
    rows = changes.join(
        range_index(facts, keys), on=["category", *keys], how="left", nulls_equal=True
    )
    found = _with_verdicts(_with_tests(rows.sort("category", *keys).collect()))
    compared = _what_is_compared(facts.calendar) | {"range_basis": range_basis(facts)}
    return found.with_columns(**{name: pl.lit(value) for name, value in compared.items()})


def _with_tests(rows: pl.DataFrame) -> pl.DataFrame:
    """Add the `p` value and the interval of each change that has `enough` behind it."""
    freedom, change, error = (
        rows[name].fill_null(1).to_numpy() for name in ("freedom", "change", "error")
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        chance = np.nan_to_num(2 * stdtr(freedom, -np.abs(change) / error), nan=1)
    margin = pl.Series(stdtrit(freedom, _UPPER_QUANTILE) * error)
    return rows.with_columns(
        p=pl.when("enough").then(pl.lit(pl.Series(chance))),
        change_low=pl.when("enough").then((pl.col("change") - margin).clip(-1, 1)),
        change_high=pl.when("enough").then((pl.col("change") + margin).clip(-1, 1)),
    )


def _with_verdicts(rows: pl.DataFrame) -> pl.DataFrame:
    """A change is `steady` only if all of its interval is small."""
    share = (pl.col("unit_share") + pl.col("earlier_share")) / 2
    small = (_SMALL_PART * share).clip(*_SMALL_BOUNDS)
    moves = pl.col("sure") & (pl.col("change").abs() >= _LEAST_CHANGE)
    verdict = (
        pl.when(~pl.col("enough"))
        .then(pl.lit("too_few"))
        .when(moves & (pl.col("change") > 0))
        .then(pl.lit("rising"))
        .when(moves)
        .then(pl.lit("falling"))
        .when(pl.col("change_low") >= -small, pl.col("change_high") <= small)
        .then(pl.lit("steady"))
        .otherwise(pl.lit("unclear"))
    )
    return with_sure(rows).with_columns(verdict=verdict)


def _what_is_compared(calendar: Calendar) -> dict[str, str | dt.date | None]:
    comparison = calendar.comparison
    if comparison is None:
        return dict.fromkeys(
            ("comparison", "recent_from", "recent_to", "earlier_from", "earlier_to")
        )
    recent_from, recent_to = calendar.days(comparison.recent)
    earlier_from, earlier_to = calendar.earlier_days
    return {
        "comparison": comparison.kind,
        "recent_from": recent_from,
        "recent_to": recent_to,
        "earlier_from": earlier_from,
        "earlier_to": earlier_to,
    }


def _moments(facts: Facts, keys: list[str]) -> pl.LazyFrame:
    """Sum over items their units now (x) and then (y), and the products of those."""
    x = pl.col("recent").cast(pl.Float64)
    y = pl.col("earlier").cast(pl.Float64)
    active = (x != 0) | (y != 0)
    sums = {"n": active, "items_sold": x > 0, "x": x, "y": y, "xx": x * x, "xy": x * y, "yy": y * y}
    sums |= {name: pl.col(name) for name in _OF_WEEKS}
    cells = (
        facts.items.lazy()
        .group_by("cell")
        .agg(pl.col(CELL).first(), **{name: term.sum() for name, term in sums.items()})
    )
    return (
        overall_and_by_category(cells.filter(HAS_FAMILY))
        .group_by("category", *keys)
        .agg(pl.col(*sums).sum().cast(pl.Float64))
    )


def _centred(moments: pl.LazyFrame) -> pl.LazyFrame:
    """Take the products about the colour's own mean, and unbias them.

    A lone item has no spread, so all of it counts as chance.
    """
    n = pl.col("n")

    def centred(a: str, b: str) -> pl.Expr:
        product = pl.col(a + b)
        about_mean = product - pl.col(a) * pl.col(b) / n
        return pl.when(n > 1).then(about_mean * (n / (n - 1))).otherwise(product)

    return moments.with_columns(xx=centred("x", "x"), xy=centred("x", "y"), yy=centred("y", "y"))


def _with_shares(moments: pl.LazyFrame) -> pl.LazyFrame:
    """Add the category's units `now` and `then`, and each colour's share of them."""
    now = pl.col("x").sum().over("category")
    then = pl.col("y").sum().over("category")
    return moments.with_columns(
        unit_share=pl.when(now > 0).then(pl.col("x") / now),
        earlier_share=pl.when(then > 0).then(pl.col("y") / then),
        now=now,
        then=then,
    )


def _variance(a: pl.Expr, b: pl.Expr, products: list[pl.Expr]) -> pl.Expr:
    """Return the variance of `a x / now - b y / then`, summed over items with these `_PRODUCTS`."""
    xx, xy, yy = products
    now, then = pl.col("now"), pl.col("then")
    return ((a / now) ** 2 * xx - 2 * a * b / (now * then) * xy + (b / then) ** 2 * yy).clip(0)


def _changes(shares: pl.LazyFrame) -> pl.LazyFrame:
    """Add each share's `change`, with its standard `error` and degrees of `freedom`."""
    p, q = pl.col("unit_share"), pl.col("earlier_share")
    now, then = pl.col("now"), pl.col("then")
    own_products = [pl.col(name) for name in _PRODUCTS]
    other_products = [product.sum().over("category") - product for product in own_products]
    own = _variance(1 - p, 1 - q, own_products)
    others = _variance(p, q, other_products)
    between_items = own + others
    counting = (p * (1 - p) / now + q * (1 - q) / then).clip(0)  # even steady items sell by chance

    own_items = pl.col("n")
    all_items = own_items.sum().over("category")
    own_freedom = (own_items - 1).clip(1)
    others_freedom = (all_items - own_items - 1).clip(1)
    welch = between_items**2 / (own**2 / own_freedom + others**2 / others_freedom)
    freedom = pl.when(counting >= between_items).then(all_items).otherwise(welch)

    enough = (
        (own_items >= _FEWEST_ITEMS)
        & (pl.col("x") + pl.col("y") >= _FEWEST_UNITS)
        & (pl.min_horizontal(now, then) >= _FEWEST_UNITS)
    )
    return shares.with_columns(
        units=pl.col("x"),
        out_of_stock=(pl.col("empty_weeks") / pl.col("stock_weeks")).fill_nan(None),
        marked_down=(pl.col("cheap") / pl.col("with_price")).fill_nan(None),
        change=p - q,
        error=pl.max_horizontal(between_items, counting).sqrt(),
        freedom=freedom.fill_nan(None).clip(1),
        enough=enough,
    )
