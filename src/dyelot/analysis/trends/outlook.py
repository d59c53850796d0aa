"""Build the outlook tables: test whether each colour's share of units has risen or fallen.

The units of one item rise and fall together, so the sampling unit is the item and not the sale. The
change in a share is linearised as a sum over items (the delta method). The variance between the
items of each colour then gives the change's standard error.

In the column names here, `x` is an item's net units in the recent window, and `y` is its net units
in the earlier window. Very large lines are capped in both.
"""

import datetime as dt

import numpy as np
import polars as pl
from scipy.special import stdtr, stdtrit

from dyelot.analysis.calendar.sales_calendar import SalesCalendar
from dyelot.analysis.trends.facts import COLOUR_GROUP_KEYS, HAS_FAMILY, Facts
from dyelot.analysis.trends.false_discovery import with_significance
from dyelot.analysis.trends.range_effects import (
    range_basis,
    range_index,
    with_range_and_rate_effects,
)
from dyelot.analysis.trends.shares import overall_and_by_category

_UPPER_QUANTILE = 0.975  # of a 95% confidence interval
_MIN_ITEMS = 3  # with fewer items or units, the verdict is `too_few`
_MIN_UNITS = 30
_MIN_SHARE_CHANGE = 0.001  # a smaller change is no rise or fall, even if it is significant
_STEADY_RELATIVE_MARGIN = 0.15  # a change within this fraction of the share counts as steady
_STEADY_MARGIN_BOUNDS = (0.0025, 0.025)  # the least and the most that margin can be, as a share
_WEEKLY_COLUMNS = (  # those of `WeeklySummary.items` that the outlook needs
    "recent_weeks_on_sale",
    "earlier_weeks_on_sale",
    "units_with_price",
    "marked_down_units",
    "counted_weeks",
    "out_of_stock_weeks",
)
_SECOND_MOMENTS = ("xx", "xy", "yy")


def outlook_table(facts: Facts, colour_keys: list[str]) -> pl.DataFrame:
    """Return each colour's change in share of units, with a confidence interval and a verdict.

    `colour_keys` are the columns that define a colour: the family, or the family and the shade.
    Each colour has an overall row, whose category is null, and a row for each of its categories.
    """
    shares = _with_shares(_centre_moments(_sum_moments(facts, colour_keys)))
    changes = with_range_and_rate_effects(_with_changes_and_errors(shares))
    rows = changes.join(
        range_index(facts, colour_keys), on=["category", *colour_keys], how="left", nulls_equal=True
    )
    outlook = _with_verdicts(_with_t_tests(rows.sort("category", *colour_keys).collect()))
    constants = _describe_windows(facts.calendar) | {"range_basis": range_basis(facts)}
    return outlook.with_columns(**{name: pl.lit(value) for name, value in constants.items()})


def _with_t_tests(rows: pl.DataFrame) -> pl.DataFrame:
    """Add the two-sided `p_value` and the 95% confidence interval of each change in share.

    Both come from Student's t, and are null for a colour that has too little data.
    """
    degrees_of_freedom, change, standard_error = (
        rows[name].fill_null(1).to_numpy()
        for name in ("degrees_of_freedom", "change", "standard_error")
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        p_values = np.nan_to_num(
            2 * stdtr(degrees_of_freedom, -np.abs(change) / standard_error), nan=1
        )
    half_width = pl.Series(stdtrit(degrees_of_freedom, _UPPER_QUANTILE) * standard_error)
    return rows.with_columns(
        p_value=pl.when("has_enough_data").then(pl.lit(pl.Series(p_values))),
        change_low=pl.when("has_enough_data").then((pl.col("change") - half_width).clip(-1, 1)),
        change_high=pl.when("has_enough_data").then((pl.col("change") + half_width).clip(-1, 1)),
    )


def _with_verdicts(rows: pl.DataFrame) -> pl.DataFrame:
    """Add the `verdict` on each colour's share: rising, falling, steady, unclear or too_few.

    A rise or a fall must be significant after false-discovery control. A share is `steady` only if
    the whole confidence interval of its change lies within a small margin of zero.
    """
    mean_share = (pl.col("unit_share") + pl.col("earlier_share")) / 2
    steady_margin = (_STEADY_RELATIVE_MARGIN * mean_share).clip(*_STEADY_MARGIN_BOUNDS)
    has_moved = pl.col("is_significant") & (pl.col("change").abs() >= _MIN_SHARE_CHANGE)
    verdict = (
        pl.when(~pl.col("has_enough_data"))
        .then(pl.lit("too_few"))
        .when(has_moved & (pl.col("change") > 0))
        .then(pl.lit("rising"))
        .when(has_moved)
        .then(pl.lit("falling"))
        .when(pl.col("change_low") >= -steady_margin, pl.col("change_high") <= steady_margin)
        .then(pl.lit("steady"))
        .otherwise(pl.lit("unclear"))
    )
    return with_significance(rows).with_columns(verdict=verdict)


def _describe_windows(calendar: SalesCalendar) -> dict[str, str | dt.date | None]:
    """Return the kind of comparison and the dates of its two time windows, keyed by column name.

    The columns are those of the table `outlook`. Every value is None if the sales history is too
    short for a comparison.
    """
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


def _sum_moments(facts: Facts, colour_keys: list[str]) -> pl.LazyFrame:
    """Sum the first and second moments of items' units for each colour, overall and by category.

    `x` is an item's recent units and `y` its earlier units, so `xx`, `xy` and `yy` are the sums of
    squares and products. `active_items` counts the items with units in either window.
    """
    x = pl.col("capped_recent").cast(pl.Float64)
    y = pl.col("capped_earlier").cast(pl.Float64)
    terms = {"active_items": (x != 0) | (y != 0), "items_sold": x > 0}
    terms |= {"x": x, "y": y, "xx": x * x, "xy": x * y, "yy": y * y}
    terms |= {name: pl.col(name) for name in ("units_recent", *_WEEKLY_COLUMNS)}
    colour_groups = (
        facts.items.lazy()
        .group_by("colour_group")
        .agg(
            pl.col(COLOUR_GROUP_KEYS).first(), **{name: term.sum() for name, term in terms.items()}
        )
    )
    return (
        overall_and_by_category(colour_groups.filter(HAS_FAMILY))
        .group_by("category", *colour_keys)
        .agg(pl.col(*terms).sum().cast(pl.Float64))
    )


def _centre_moments(moments: pl.LazyFrame) -> pl.LazyFrame:
    """Centre the sums of squares and products on each colour's mean, with Bessel's correction.

    The columns `x` and `y` are the sums of a colour's items' recent and earlier units. `xx`, `xy`
    and `yy` are the sums of their squares and products. A colour with one item has no sample
    variance, so its sums stay uncentred, which treats all of that item's sales as noise.
    """
    item_count = pl.col("active_items")

    def centred(first: str, second: str) -> pl.Expr:
        """Return the sum of products of two columns about their means, with Bessel's correction."""
        uncentred_sum = pl.col(first + second)  # "x" and "y" name the column "xy"
        about_mean = uncentred_sum - pl.col(first) * pl.col(second) / item_count
        return (
            pl.when(item_count > 1)
            .then(about_mean * (item_count / (item_count - 1)))
            .otherwise(uncentred_sum)
        )

    return moments.with_columns(xx=centred("x", "x"), xy=centred("x", "y"), yy=centred("y", "y"))


def _with_shares(moments: pl.LazyFrame) -> pl.LazyFrame:
    """Add the category's total units in each window, and each colour's share of those totals.

    `x` holds a colour's units in the recent window, and `y` its units in the earlier window.
    """
    recent_total = pl.col("x").sum().over("category")
    earlier_total = pl.col("y").sum().over("category")
    return moments.with_columns(
        unit_share=pl.when(recent_total > 0).then(pl.col("x") / recent_total),
        earlier_share=pl.when(earlier_total > 0).then(pl.col("y") / earlier_total),
        recent_total=recent_total,
        earlier_total=earlier_total,
    )


def _linearised_variance(a: pl.Expr, b: pl.Expr, second_moments: list[pl.Expr]) -> pl.Expr:
    """Return the variance of the sum of `a * x / recent_total - b * y / earlier_total` over items.

    This is what those items contribute to the variance of a change in share. `x` and `y` are an
    item's recent and earlier units, and `second_moments` are their centred sums xx, xy and yy.
    """
    xx, xy, yy = second_moments
    recent_total, earlier_total = pl.col("recent_total"), pl.col("earlier_total")
    return (
        (a / recent_total) ** 2 * xx
        - 2 * a * b / (recent_total * earlier_total) * xy
        + (b / earlier_total) ** 2 * yy
    ).clip(0)


def _with_changes_and_errors(shares: pl.LazyFrame) -> pl.LazyFrame:
    """Add each colour's `change` in share, with its `standard_error` and `degrees_of_freedom`.

    The variance between items has two parts, from the colour's own items and from all the others,
    so the degrees of freedom come from the Welch-Satterthwaite equation. The binomial variance is a
    floor, because even items with steady demand sell a random number of units.

    `x` and `y` hold the colour's recent and earlier units. These columns are also added:

    - `units`: the recent units.
    - `out_of_stock`: the share of weeks out of stock, among those whose stock is known.
    - `marked_down`: the share of units sold at a markdown, among those whose price is known.
    - `has_enough_data`: whether there are enough items and units to test the change.
    """
    recent_share, earlier_share = pl.col("unit_share"), pl.col("earlier_share")
    recent_total, earlier_total = pl.col("recent_total"), pl.col("earlier_total")
    colour_moments = [pl.col(name) for name in _SECOND_MOMENTS]
    other_moments = [moment.sum().over("category") - moment for moment in colour_moments]
    colour_variance = _linearised_variance(1 - recent_share, 1 - earlier_share, colour_moments)
    other_variance = _linearised_variance(recent_share, earlier_share, other_moments)
    item_variance = colour_variance + other_variance
    binomial_variance = (
        recent_share * (1 - recent_share) / recent_total
        + earlier_share * (1 - earlier_share) / earlier_total
    ).clip(0)

    colour_items = pl.col("active_items")
    all_items = colour_items.sum().over("category")
    colour_dof = (colour_items - 1).clip(1)
    other_dof = (all_items - colour_items - 1).clip(1)
    welch_dof = item_variance**2 / (colour_variance**2 / colour_dof + other_variance**2 / other_dof)
    dof = pl.when(binomial_variance >= item_variance).then(all_items).otherwise(welch_dof)

    has_enough_data = (
        (colour_items >= _MIN_ITEMS)
        & (pl.col("x") + pl.col("y") >= _MIN_UNITS)
        & (pl.min_horizontal(recent_total, earlier_total) >= _MIN_UNITS)
    )
    return shares.with_columns(
        units=pl.col("units_recent"),
        out_of_stock=(pl.col("out_of_stock_weeks") / pl.col("counted_weeks")).fill_nan(None),
        marked_down=(pl.col("marked_down_units") / pl.col("units_with_price")).fill_nan(None),
        change=recent_share - earlier_share,
        standard_error=pl.max_horizontal(item_variance, binomial_variance).sqrt(),
        degrees_of_freedom=dof.fill_nan(None).clip(1),
        has_enough_data=has_enough_data,
    )
