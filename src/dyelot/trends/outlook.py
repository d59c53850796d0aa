"""Verdicts: has a colour's share of units changed, beyond what a few items' luck explains?

Units of one item rise and fall together, so the item is the unit of chance. The change in a share
is linearised as a sum over items, whose spread within each colour gives its standard error.
"""

import numpy as np
import polars as pl

from dyelot.trends.facts import CELL, HAS_FAMILY, Facts
from dyelot.trends.shares import overall_and_by_category

_FALSE_DISCOVERIES = 0.05  # of the verdicts `rising` and `falling`, by Benjamini and Hochberg
_FEWEST_ITEMS, _FEWEST_UNITS = 3, 30
_LEAST_CHANGE = 0.001  # a smaller one is `steady`, however sure


def outlook_table(facts: Facts, keys: list[str]) -> pl.DataFrame:
    """Return a row for each colour that `keys` name, overall and in each category."""
    from scipy.special import stdtr, stdtrit  # a quarter of a second that other flows are spared

    calendar = facts.calendar
    rows = _changes(_moments(facts, keys)).join(
        _range_index(facts, keys), on=["category", *keys], how="left", nulls_equal=True
    )
    found = rows.sort("category", *keys).collect()
    freedom, change, error = (
        found[name].fill_null(1).to_numpy() for name in ("freedom", "change", "error")
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        chance = np.nan_to_num(2 * stdtr(freedom, -np.abs(change) / error), nan=1)
    margin = pl.Series(stdtrit(freedom, 0.975) * error)
    tested = pl.when("enough").then(pl.lit(pl.Series(chance)))
    # Overall and by category are two questions, and each is guarded by itself.
    question = pl.col("category").is_null()
    p = pl.col("p")
    passes = p <= (_FALSE_DISCOVERIES * p.rank("max") / p.count()).over(question)
    found = found.with_columns(p=tested).with_columns(passes=passes)
    sure = (pl.col("p") <= pl.when("passes").then("p").max().over(question)) & (
        pl.col("change").abs() >= _LEAST_CHANGE
    )
    comparison = calendar.comparison
    days = (
        [*calendar.days(comparison.recent), *calendar.days(comparison.earlier)]
        if comparison
        else [None] * 4
    )
    return found.with_columns(
        verdict=pl.when(~pl.col("enough"))
        .then(pl.lit("too_few"))
        .when(sure & (pl.col("change") > 0))
        .then(pl.lit("rising"))
        .when(sure)
        .then(pl.lit("falling"))
        .otherwise(pl.lit("steady")),
        change_low=pl.when("enough").then((pl.col("change") - margin).clip(-1, 1)),
        change_high=pl.when("enough").then((pl.col("change") + margin).clip(-1, 1)),
        comparison=pl.lit(comparison and comparison.kind),
        **{
            name: pl.lit(day)
            for name, day in zip(
                ("recent_from", "recent_to", "earlier_from", "earlier_to"), days, strict=True
            )
        },
    )


def _moments(facts: Facts, keys: list[str]) -> pl.LazyFrame:
    """Sum over items their units now (x) and then (y), and the products of those."""
    x, y = pl.col("recent").cast(pl.Float64), pl.col("earlier").cast(pl.Float64)
    active = (x != 0) | (y != 0)
    sums = {"n": active, "items_sold": x > 0, "x": x, "y": y, "xx": x * x, "xy": x * y, "yy": y * y}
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


def _changes(moments: pl.LazyFrame) -> pl.LazyFrame:
    n, x, y = pl.col("n"), pl.col("x"), pl.col("y")
    now, then = x.sum().over("category"), y.sum().over("category")
    unbiased = n / (n - 1).clip(1)
    moments = moments.with_columns(
        unit_share=pl.when(now > 0).then(x / now),
        earlier_share=pl.when(then > 0).then(y / then),
        now=now,
        then=then,
        # About the colour's own mean. A lone item has no spread, so all of it counts as chance.
        **{
            a + b: (pl.col(a + b) - pl.col(a) * pl.col(b) / n.clip(1) * (n > 1)) * unbiased
            for a, b in ("xx", "xy", "yy")
        },
    )
    p, q, now, then = pl.col("unit_share"), pl.col("earlier_share"), pl.col("now"), pl.col("then")

    def variance(a: pl.Expr, b: pl.Expr, xx: pl.Expr, xy: pl.Expr, yy: pl.Expr) -> pl.Expr:
        return ((a / now) ** 2 * xx - 2 * a * b / (now * then) * xy + (b / then) ** 2 * yy).clip(0)

    products = [pl.col(name) for name in ("xx", "xy", "yy")]
    own = variance(1 - p, 1 - q, *products)
    others = variance(p, q, *(product.sum().over("category") - product for product in products))
    counting = (p * (1 - p) / now + q * (1 - q) / then).clip(0)  # even steady items sell by chance
    rest = (n.sum().over("category") - n).clip(2)
    welch = (own + others) ** 2 / (own**2 / (n - 1).clip(1) + others**2 / (rest - 1))
    return moments.with_columns(
        units=x,
        change=p - q,
        error=pl.max_horizontal(own + others, counting).sqrt(),
        freedom=pl.when(counting >= own + others)
        .then(n.sum().over("category"))
        .otherwise(welch)
        .fill_nan(None)
        .clip(1),
        enough=(n >= _FEWEST_ITEMS)
        & (x + y >= _FEWEST_UNITS)
        & (pl.min_horizontal(now, then) >= _FEWEST_UNITS),
    )


def _range_index(facts: Facts, keys: list[str]) -> pl.LazyFrame:
    """Divide units by what they would be if every listed item of a category sold alike."""
    calendar = facts.calendar
    periods = calendar.comparison.recent if calendar.comparison else list(calendar.span)
    rows = pl.concat([facts.sold, facts.counts], how="diagonal").lazy()
    rows = rows.filter(HAS_FAMILY, pl.col("number").is_in(periods))
    rows = rows.group_by("number", "category", *keys).agg(pl.col("on_sale", "items_listed").sum())
    pace = pl.col("on_sale").sum() / pl.col("items_listed").sum()
    rows = rows.with_columns(
        expected=(pl.col("items_listed") * pace).over("number", "category").fill_nan(0)
    )
    expected = pl.col("expected").sum()
    return (
        overall_and_by_category(rows)
        .group_by("category", *keys)
        .agg(
            range_index=pl.when(expected > 0).then(pl.col("on_sale").sum() / expected),
            expected=expected,
        )
    )
