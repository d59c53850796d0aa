"""Build the tables `appeal` and `shade_appeal`, which say if a colour is over- or under-bought.

A colour's appeal is how well it sells against the other colours of the same style, at the same time
and price, while in stock. An appeal of 1 is average.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from dyelot.analysis.demand.appeal import AppealModel, Appeals
from dyelot.analysis.demand.contests import Contests
from dyelot.analysis.trends.facts import CELL_KEYS, HAS_FAMILY, Facts
from dyelot.analysis.trends.false_discovery import with_significance
from dyelot.analysis.trends.shares import overall_and_by_category

_COLOUR_KEYS_BY_TABLE = {"appeal": ["family"], "shade_appeal": ["family", "shade"]}
CONFOUNDERS = ("style", "price", "stock")
"""The influences on sales, other than colour, that an appeal controls for if the data allow."""
# Price or stock counts as controlled for if it is known for this share of a colour's units.
_MIN_KNOWN_SHARE = 0.8
_MIN_STYLES = 3  # with fewer styles or units, the verdict is `too_few`
_MIN_UNITS = 30
_NOTABLE_FACTOR = 1.15  # an appeal within this factor of 1 calls for no change in buying
# A colour is understocked if it often sold straight from deliveries to empty shelves, or nearly
# always sold out. Its true appeal may be far higher than the estimate.
_IS_UNDERSTOCKED = (
    pl.col("units_from_stock") < _MIN_KNOWN_SHARE * pl.col("units_in_counted_weeks")
) | (pl.col("sold_out_units") > _MIN_KNOWN_SHARE * pl.col("gross_units"))


def appeal_tables(facts: Facts) -> dict[str, pl.DataFrame]:
    """Return the tables `appeal` and `shade_appeal`, by name.

    Each has a row for every colour in the range, both overall and within each category.
    """
    with ThreadPoolExecutor(1) as thread:
        earlier_future = thread.submit(_fit_window, facts, facts.weekly.earlier, "options_earlier")
        recent = _fit_window(facts, facts.weekly.recent, "options_recent")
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
    return tables


def _fit_window(facts: Facts, contests: Contests, weeks_column: str) -> dict[str, pl.DataFrame]:
    """Estimate the appeals of families and of shades in one time window, by the table's name.

    `contests` has the window's comparisons between colourways of one style. `weeks_column` is the
    column of `facts.items` that has each item's number of weeks on sale in that window.
    """
    options = facts.items.group_by("cell").agg(options=(pl.col(weeks_column) > 0).sum())
    cells = facts.cells.join(options, on="cell")
    model = AppealModel(contests, facts.items["group"].to_numpy())
    items = facts.items.select("cell")[model.items].with_columns(units=model.units)
    return {
        name: pl.concat(
            [_fit_appeals(model, cells, items, colour_keys, overall) for overall in (True, False)]
        )
        for name, colour_keys in _COLOUR_KEYS_BY_TABLE.items()
    }


def _fit_appeals(
    model: AppealModel,
    cells: pl.DataFrame,
    items: pl.DataFrame,
    colour_keys: list[str],
    overall: bool,
) -> pl.DataFrame:
    """Fit the model, and return each colour's appeal with its confidence interval and p-value.

    `colour_keys` are the columns that define a colour. With `overall`, there is one estimate for
    the whole shop, under a null category. Otherwise there is one within each category. The model
    calls either a `scope`. `items` has the `cell` and `units` of each item that the model compares,
    and `cells` has each cell's category, colour and number of `options` on sale.
    """
    if overall:
        cells = cells.with_columns(category=pl.lit(None, pl.String))
    compared_cells = cells.join(items, on="cell", how="semi")
    scopes = compared_cells.select("category").unique().sort("category").with_row_index("scope")
    colours = compared_cells.select(colour_keys).unique().sort(colour_keys).with_row_index("colour")
    cells = cells.join(scopes, on="category", nulls_equal=True).join(
        colours, on=colour_keys, nulls_equal=True
    )
    items = items.join(cells.select("cell", "scope", "colour"), on="cell", maintain_order="left")
    units = items.group_by("scope", "colour").agg(pl.col("units").sum())
    rows = units.join(scopes, on="scope").join(colours, on="colour")
    estimates = Appeals(*np.zeros((len(Appeals._fields), 0, 0)))  # empty, if nothing is compared
    if items.height:
        scope_of_item, colour_of_item = (
            items[name].to_numpy().astype(np.int64) for name in ("scope", "colour")
        )
        options = np.zeros((scopes.height, colours.height))
        scope, colour, count = cells.select("scope", "colour", "options").to_numpy().T
        np.add.at(options, (scope, colour), count)
        estimates = model.fit(scope_of_item, colour_of_item, options)
    index = rows["scope"].to_numpy(), rows["colour"].to_numpy()
    rows = rows.with_columns(
        appeal=estimates.appeal[index],
        appeal_low=estimates.low[index],
        appeal_high=estimates.high[index],
        p_value=estimates.chance[index],
        styles=estimates.styles[index].astype(np.int64),
    ).fill_nan(None)
    return rows if overall else rows.drop_nulls("category")


def _colours_with_confounders(facts: Facts, colour_keys: list[str]) -> pl.DataFrame:
    """Return each colour's unit totals, overall and by category, and its `accounted_for` text.

    The text lists which of style, price and stock are known well enough for the colour's appeal to
    control for them.
    """
    units = pl.col(
        "gross_units",
        "units_with_price",
        "units_in_counted_weeks",
        "units_from_stock",
        "sold_out_units",
    )
    cells = facts.items.lazy().group_by("cell").agg(pl.col(CELL_KEYS).first(), units.sum())
    by_colour = overall_and_by_category(cells.filter(HAS_FAMILY)).group_by("category", *colour_keys)
    gross_units = pl.col("gross_units")
    is_known = {
        "style": pl.lit(facts.has_styles),
        "price": pl.col("units_with_price") / gross_units >= _MIN_KNOWN_SHARE,
        "stock": (pl.col("units_from_stock") / gross_units >= _MIN_KNOWN_SHARE) & ~_IS_UNDERSTOCKED,
    }
    names = [pl.when(is_known[name], gross_units > 0).then(pl.lit(name)) for name in CONFOUNDERS]
    accounted_for = pl.concat_str(names, separator=", ", ignore_nulls=True)
    return by_colour.agg(units.sum()).with_columns(accounted_for=accounted_for).collect()


def _with_verdicts(rows: pl.DataFrame, *, has_styles: bool) -> pl.DataFrame:
    """Add each colour's `verdict`: under-bought, over-bought, average, unclear or too_few.

    Without styles, a colour's effect cannot be separated from that of the products which come in
    that colour, so no verdict is firmer than `unclear`. An understocked colour's appeal may be
    underestimated, so that colour is never called over-bought or average.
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
        .then(pl.lit("under-bought"))
        .when(_IS_UNDERSTOCKED)
        .then(pl.lit("unclear"))
        .when(is_significant, appeal <= 1 / _NOTABLE_FACTOR)
        .then(pl.lit("over-bought"))
        .when(pl.col("appeal_low") > 1 / _NOTABLE_FACTOR, pl.col("appeal_high") < _NOTABLE_FACTOR)
        .then(pl.lit("average"))
        .otherwise(pl.lit("unclear"))
    )
    rows = with_significance(rows.with_columns(p_value=pl.when(has_enough_data).then("p_value")))
    rows = rows.with_columns(verdict=verdict)
    return rows if has_styles else rows.with_columns(styles=0)


def controlled_confounders(rows: pl.DataFrame) -> tuple[list[str], list[str]]:
    """Return which of style, price and stock the appeals control for, and which they do not.

    `rows` are the rows of `appeal_tables` for one category, or the overall rows. A confounder is
    controlled for if the colours that list it in `accounted_for` sold most of the units.
    """
    min_units = _MIN_KNOWN_SHARE * float(rows["gross_units"].sum())
    controlled = [
        name
        for name in CONFOUNDERS
        if rows.filter(pl.col("accounted_for").str.contains(name))["gross_units"].sum() > min_units
    ]
    return controlled, [name for name in CONFOUNDERS if name not in controlled]
