"""Build the tables `appeal` and `shade_appeal`, which say if a colour is over- or under-bought.

A colour's appeal is how well it sells against the other colours of the same style, at the same time
and price, while in stock. An appeal of 1 is average.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from dyelot.analysis.demand.appeal import AppealModel, Appeals
from dyelot.analysis.demand.comparisons import Comparisons
from dyelot.analysis.planning.actions import BUY_LESS, BUY_MORE
from dyelot.analysis.planning.reasons import KNOWN_SHARE
from dyelot.analysis.trends.facts import COLOUR_GROUP_KEYS, HAS_FAMILY, Facts
from dyelot.analysis.trends.false_discovery import with_significance
from dyelot.analysis.trends.shares import overall_and_by_category

_COLOUR_KEYS_BY_TABLE = {"appeal": ["family"], "shade_appeal": ["family", "shade"]}
ABOVE_AVERAGE, BELOW_AVERAGE = "above average", "below average"
_ESTIMATES = ["verdict", "appeal", "appeal_low", "appeal_high", "earlier_appeal"]
CONFOUNDERS = ("style", "price", "stock", "location")
"""The influences on sales, other than colour, that an appeal controls for if the data allow."""
_MIN_STYLES = 3  # with fewer styles or units, the verdict is `too_few`
_MIN_UNITS = 30
_NOTABLE_FACTOR = 1.15  # an appeal within this factor of 1 is about average
# A colour is understocked if it often sold straight from deliveries to empty shelves, or nearly
# always sold out. Its true appeal may be far higher than the estimate.
_IS_UNDERSTOCKED = (pl.col("units_from_stock") < KNOWN_SHARE * pl.col("units_in_counted_weeks")) | (
    pl.col("sold_out_units") > KNOWN_SHARE * pl.col("gross_units")
)


def appeal_tables(facts: Facts) -> dict[str, pl.DataFrame]:
    """Return the tables `appeal` (by colour family) and `shade_appeal`, keyed by table name.

    Appeal is how well a colour sells against the other colours of the same style, where 1 is
    average. Each table has a row for every colour in the range, both overall and within each
    category.
    """
    with ThreadPoolExecutor(1) as thread:
        earlier_future = thread.submit(
            _fit_window, facts, facts.weekly.earlier, "earlier_weeks_on_sale"
        )
        recent = _fit_window(facts, facts.weekly.recent, "recent_weeks_on_sale")
        earlier = earlier_future.result()
    tables = {}
    for name, colour_keys in _COLOUR_KEYS_BY_TABLE.items():
        on = ["category", *colour_keys]
        earlier_appeals = earlier[name].select(*on, earlier_appeal="appeal")
        rows = _colours_with_confounders(facts, colour_keys).join(
            recent[name], on=on, how="left", nulls_equal=True
        )
        rows = rows.join(earlier_appeals, on=on, how="left", nulls_equal=True).sort(on)
        rows = rows.with_columns(pl.col("styles", "units").fill_null(0))
        tables[name] = _with_verdicts(rows, has_styles=facts.has_styles)
    tables["shade_appeal"] = _with_only_shades_as_families(tables["shade_appeal"], tables["appeal"])
    return tables


def with_buying_verdicts(rows: pl.DataFrame, actions: pl.DataFrame) -> pl.DataFrame:
    """Call a colour under-bought or over-bought where its appeal and the plan's `action` agree."""
    keys = [key for key in COLOUR_GROUP_KEYS if key in rows.columns]
    rows = rows.join(
        actions.select(*keys, "action"),
        on=keys,
        how="left",
        nulls_equal=True,
        maintain_order="left",
    )
    verdict, action = pl.col("verdict"), pl.col("action")
    return rows.with_columns(
        verdict=pl.when(verdict == ABOVE_AVERAGE, action == BUY_MORE)
        .then(pl.lit("under-bought"))
        .when(verdict == BELOW_AVERAGE, action == BUY_LESS)
        .then(pl.lit("over-bought"))
        .otherwise(verdict)
    )


def _with_only_shades_as_families(shades: pl.DataFrame, families: pl.DataFrame) -> pl.DataFrame:
    """Give a shade its family's estimates if it is the only shade of that family to be compared."""
    keys, is_compared = ["category", "family"], pl.col("units") > 0
    rows = shades.join(
        families.select(*keys, *_ESTIMATES),
        on=keys,
        nulls_equal=True,
        suffix="_of_family",
        maintain_order="left",
    )
    is_only_shade = (is_compared & (is_compared.sum().over(keys) == 1)) | (pl.len().over(keys) == 1)
    estimates = (
        pl.when(is_only_shade).then(f"{name}_of_family").otherwise(name).alias(name)
        for name in _ESTIMATES
    )
    return rows.with_columns(estimates).select(shades.columns)


def _fit_window(
    facts: Facts, comparisons: Comparisons, weeks_column: str
) -> dict[str, pl.DataFrame]:
    """Estimate each colour's appeal in the recent or the earlier time window.

    Appeal is how well a colour sells against the other colours of the same style, where 1 is
    average. The result is keyed by table name, with one table for colour families (such as blue)
    and one for shades (such as navy).

    `comparisons` has the window's sales of colourways that were on sale side by side.
    `weeks_column` is the column of `facts.items` that has each item's number of weeks on sale in
    that window.
    """
    # `options` counts the items on sale in each `colour_group` (category, family and shade).
    options = facts.items.group_by("colour_group").agg(options=(pl.col(weeks_column) > 0).sum())
    colour_groups = facts.colour_groups.join(options, on="colour_group")
    # `group` numbers the sets of items that are compared with each other, such as one style.
    model = AppealModel(comparisons, facts.items["group"].to_numpy())
    items = facts.items.select("colour_group")[model.items].with_columns(units=model.units)
    return {
        name: pl.concat(
            [
                _fit_appeals(model, colour_groups, items, colour_keys, overall)
                for overall in (True, False)
            ]
        )
        for name, colour_keys in _COLOUR_KEYS_BY_TABLE.items()
    }


def _fit_appeals(
    model: AppealModel,
    colour_groups: pl.DataFrame,
    items: pl.DataFrame,
    colour_keys: list[str],
    overall: bool,
) -> pl.DataFrame:
    """Fit the model, and return each colour's appeal with its confidence interval and p-value.

    Appeal is how well a colour sells against the other colours of the same style, where 1 is
    average. With `overall`, a colour has one estimate for the whole shop, under a null category.
    Otherwise it has one within each category.

    - `colour_groups` has a row for each `colour_group` (a category, colour family and shade), with
      its number of items on sale as `options`.
    - `items` has the `colour_group` and `units` of each item that the model compares.
    - `colour_keys` are the columns that define a colour.
    """
    if overall:
        colour_groups = colour_groups.with_columns(category=pl.lit(None, pl.String))
    compared_colour_groups = colour_groups.join(items, on="colour_group", how="semi")
    # The model needs integer codes: `scope` for the category (or the whole shop), and `colour`.
    scopes = (
        compared_colour_groups.select("category").unique().sort("category").with_row_index("scope")
    )
    colours = (
        compared_colour_groups.select(colour_keys)
        .unique()
        .sort(colour_keys)
        .with_row_index("colour")
    )
    colour_groups = colour_groups.join(scopes, on="category", nulls_equal=True).join(
        colours, on=colour_keys, nulls_equal=True
    )
    items = items.join(
        colour_groups.select("colour_group", "scope", "colour"),
        on="colour_group",
        maintain_order="left",
    )
    units = items.group_by("scope", "colour").agg(pl.col("units").sum())
    rows = units.join(scopes, on="scope").join(colours, on="colour")
    estimates = Appeals(*np.zeros((len(Appeals._fields), 0, 0)))  # empty, if nothing is compared
    if items.height:
        scope_of_item, colour_of_item = (
            items[name].to_numpy().astype(np.int64) for name in ("scope", "colour")
        )
        options = np.zeros((scopes.height, colours.height))
        scope, colour, count = colour_groups.select("scope", "colour", "options").to_numpy().T
        np.add.at(options, (scope, colour), count)
        estimates = model.fit(scope_of_item, colour_of_item, options)
    scope_and_colour = rows["scope"].to_numpy(), rows["colour"].to_numpy()
    rows = rows.with_columns(
        appeal=estimates.appeal[scope_and_colour],
        appeal_low=estimates.low[scope_and_colour],
        appeal_high=estimates.high[scope_and_colour],
        p_value=estimates.p_value[scope_and_colour],
        styles=estimates.styles[scope_and_colour].astype(np.int64),
    ).fill_nan(None)
    return rows if overall else rows.drop_nulls("category")


def _colours_with_confounders(facts: Facts, colour_keys: list[str]) -> pl.DataFrame:
    """Return each colour's unit totals, overall and by category, and its `accounted_for` text.

    The text lists which of `CONFOUNDERS` are known well enough for the colour's appeal
    (how well it sells against other colours) to be adjusted for them.
    """
    units = pl.col(
        "gross_units",
        "units_with_price",
        "units_in_counted_weeks",
        "units_from_stock",
        "sold_out_units",
    )
    colour_groups = (
        facts.items.lazy()
        .group_by("colour_group")
        .agg(pl.col(COLOUR_GROUP_KEYS).first(), units.sum())
    )
    by_colour = overall_and_by_category(colour_groups.filter(HAS_FAMILY)).group_by(
        "category", *colour_keys
    )
    gross_units = pl.col("gross_units")
    is_known = {
        "style": pl.lit(facts.has_styles),
        "price": pl.col("units_with_price") / gross_units >= KNOWN_SHARE,
        "stock": (pl.col("units_from_stock") / gross_units >= KNOWN_SHARE) & ~_IS_UNDERSTOCKED,
        "location": pl.lit(facts.demand.located_by is not None),
    }
    names = [pl.when(is_known[name], gross_units > 0).then(pl.lit(name)) for name in CONFOUNDERS]
    accounted_for = pl.concat_str(names, separator=", ", ignore_nulls=True)
    return by_colour.agg(units.sum()).with_columns(accounted_for=accounted_for).collect()


def _with_verdicts(rows: pl.DataFrame, *, has_styles: bool) -> pl.DataFrame:
    """Add each colour's `verdict`: above average, below average, average, unclear or too_few.

    The verdict rests on the colour's appeal, which is how well it sells against the other colours
    of the same style, where 1 is average. There are three exceptions:

    - A colour with too few styles or units to judge is `too_few`.
    - Without styles, every other colour is `unclear`, since a colour's effect cannot be separated
      from that of the products which come in it.
    - A colour that was usually short of stock is `unclear` rather than average or below,
      since its appeal may be underestimated.
    """
    has_enough_data = (pl.col("styles") >= _MIN_STYLES) & (pl.col("units") >= _MIN_UNITS)
    has_enough_data &= pl.col("appeal").is_not_null()
    appeal, is_significant = pl.col("appeal"), pl.col("is_significant")
    verdict = (
        pl.when(~has_enough_data)
        .then(pl.lit("too_few"))
        .when(not has_styles)
        .then(pl.lit("unclear"))
        .when(is_significant, appeal >= _NOTABLE_FACTOR)
        .then(pl.lit(ABOVE_AVERAGE))
        .when(_IS_UNDERSTOCKED)
        .then(pl.lit("unclear"))
        .when(is_significant, appeal <= 1 / _NOTABLE_FACTOR)
        .then(pl.lit(BELOW_AVERAGE))
        .when(pl.col("appeal_low") > 1 / _NOTABLE_FACTOR, pl.col("appeal_high") < _NOTABLE_FACTOR)
        .then(pl.lit("average"))
        .otherwise(pl.lit("unclear"))
    )
    rows = with_significance(rows.with_columns(p_value=pl.when(has_enough_data).then("p_value")))
    rows = rows.with_columns(verdict=verdict)
    return rows if has_styles else rows.with_columns(styles=0)


def controlled_confounders(rows: pl.DataFrame) -> tuple[list[str], list[str]]:
    """Return two lists: which of `CONFOUNDERS` the appeals control for, and which they lack.

    A colour's appeal is how well it sells against other colours. `rows` are the rows of
    `appeal_tables` for one category, or the overall rows. A confounder is controlled for if the
    colours that list it in `accounted_for` sold most of the units. Location is never
    lacking, since a retailer may have only one.
    """
    min_units = KNOWN_SHARE * float(rows["gross_units"].sum())
    controlled = [
        name
        for name in CONFOUNDERS
        if rows.filter(pl.col("accounted_for").str.contains(name))["gross_units"].sum() > min_units
    ]
    return controlled, [name for name in CONFOUNDERS if name not in (*controlled, "location")]
