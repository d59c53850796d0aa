"""The tables `appeal` and `shade_appeal`: how a colour sells against its own style's others."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from dyelot.analysis.demand.appeal import AppealModel, Appeals
from dyelot.analysis.demand.contests import Contests
from dyelot.analysis.trends.facts import CELL, HAS_FAMILY, Facts
from dyelot.analysis.trends.false_discovery import with_sure
from dyelot.analysis.trends.shares import overall_and_by_category

COLOURS = {"appeal": ["family"], "shade_appeal": ["family", "shade"]}
ACCOUNTED = ("style", "price", "stock")
_KNOWN_FOR = 0.8  # of a colour's units: with price or stock known for so many, it is accounted for
_FEWEST_STYLES = 3  # with fewer styles or units, the verdict is `too_few`
_FEWEST_UNITS = 30
_NOTABLE = 1.15  # an appeal within this factor of 1 calls for no change
# A colour that often sold from deliveries to empty shelves, or nearly always sold out, may be far
# more liked than it looks.
_IS_SHORT = (pl.col("with_stock") < _KNOWN_FOR * pl.col("counted")) | (
    pl.col("sold_out") > _KNOWN_FOR * pl.col("gross")
)


def appeal_tables(facts: Facts) -> dict[str, pl.DataFrame]:
    """Return a row for each colour of the range, overall and in each category."""
    with ThreadPoolExecutor(1) as beside:
        later = beside.submit(_fit_window, facts, facts.weekly.earlier, "options_earlier")
        recent = _fit_window(facts, facts.weekly.recent, "options_recent")
        earlier = later.result()
    tables = {}
    for name, keys in COLOURS.items():
        on = ["category", *keys]
        before = earlier[name].select(*on, earlier_appeal="appeal")
        rows = _colours(facts, keys).join(recent[name], on=on, how="left", nulls_equal=True)
        rows = rows.join(before, on=on, how="left", nulls_equal=True).sort(on)
        rows = rows.with_columns(pl.col("styles", "units").fill_null(0))
        tables[name] = _with_verdicts(rows, has_styles=facts.has_styles)
    return tables


def _fit_window(facts: Facts, contests: Contests, weeks: str) -> dict[str, pl.DataFrame]:
    """`weeks` names the column that has each item's weeks on sale."""
    options = facts.items.group_by("cell").agg(options=(pl.col(weeks) > 0).sum())
    cells = facts.cells.join(options, on="cell")
    model = AppealModel(contests, facts.items["group"].to_numpy())
    items = facts.items.select("cell")[model.items].with_columns(units=model.units)
    return {
        name: pl.concat([_fit(model, cells, items, keys, overall) for overall in (True, False)])
        for name, keys in COLOURS.items()
    }


def _fit(
    model: AppealModel, cells: pl.DataFrame, items: pl.DataFrame, keys: list[str], overall: bool
) -> pl.DataFrame:
    """Fit the colours that `keys` name, overall or within each category."""
    if overall:
        cells = cells.with_columns(category=pl.lit(None, pl.String))
    contested = cells.join(items, on="cell", how="semi")
    scopes = contested.select("category").unique().sort("category").with_row_index("scope")
    colours = contested.select(keys).unique().sort(keys).with_row_index("colour")
    cells = cells.join(scopes, on="category", nulls_equal=True).join(
        colours, on=keys, nulls_equal=True
    )
    items = items.join(cells.select("cell", "scope", "colour"), on="cell", maintain_order="left")
    sums = items.group_by("scope", "colour").agg(pl.col("units").sum())
    rows = sums.join(scopes, on="scope").join(colours, on="colour")
    found = Appeals(*np.zeros((len(Appeals._fields), 0, 0)))
    if items.height:
        scopes_of, colours_of = (
            items[name].to_numpy().astype(np.int64) for name in ("scope", "colour")
        )
        options = np.zeros((scopes.height, colours.height))
        scope, colour, count = cells.select("scope", "colour", "options").to_numpy().T
        np.add.at(options, (scope, colour), count)
        found = model.fit(scopes_of, colours_of, options)
    at = rows["scope"].to_numpy(), rows["colour"].to_numpy()
    rows = rows.with_columns(
        appeal=found.appeal[at],
        appeal_low=found.low[at],
        appeal_high=found.high[at],
        p=found.chance[at],
        styles=found.styles[at].astype(np.int64),
    ).fill_nan(None)
    return rows if overall else rows.drop_nulls("category")


def _colours(facts: Facts, keys: list[str]) -> pl.DataFrame:
    """List the colours, each with what was `accounted_for`."""
    units = pl.col("gross", "with_price", "counted", "with_stock", "sold_out")
    cells = facts.items.lazy().group_by("cell").agg(pl.col(CELL).first(), units.sum())
    sums = overall_and_by_category(cells.filter(HAS_FAMILY)).group_by("category", *keys)
    is_known = {
        "style": pl.lit(facts.has_styles),
        "price": pl.col("with_price") / pl.col("gross") >= _KNOWN_FOR,
        "stock": (pl.col("with_stock") / pl.col("gross") >= _KNOWN_FOR) & ~_IS_SHORT,
    }
    names = [pl.when(is_known[name], pl.col("gross") > 0).then(pl.lit(name)) for name in ACCOUNTED]
    accounted = pl.concat_str(names, separator=", ", ignore_nulls=True)
    return sums.agg(units.sum()).with_columns(accounted_for=accounted).collect()


def _with_verdicts(rows: pl.DataFrame, *, has_styles: bool) -> pl.DataFrame:
    """Without styles, a colour cannot be told from the products that it was given to."""
    enough = (pl.col("styles") >= _FEWEST_STYLES) & (pl.col("units") >= _FEWEST_UNITS)
    enough &= pl.col("appeal").is_not_null()
    appeal, sure = pl.col("appeal"), pl.col("sure")
    verdict = (
        pl.when(~enough)
        .then(pl.lit("too_few"))
        .when(not has_styles)
        .then(pl.lit("unclear"))
        .when(sure, appeal >= _NOTABLE)
        .then(pl.lit("under-bought"))
        .when(_IS_SHORT)
        .then(pl.lit("unclear"))
        .when(sure, appeal <= 1 / _NOTABLE)
        .then(pl.lit("over-bought"))
        .when(pl.col("appeal_low") > 1 / _NOTABLE, pl.col("appeal_high") < _NOTABLE)
        .then(pl.lit("average"))
        .otherwise(pl.lit("unclear"))
    )
    rows = with_sure(rows.with_columns(p=pl.when(enough).then("p"))).with_columns(verdict=verdict)
    return rows if has_styles else rows.with_columns(styles=0)


def accounting(rows: pl.DataFrame) -> tuple[list[str], list[str]]:
    """Say which of `ACCOUNTED` hold for most units of one category's rows, and which do not."""
    most = _KNOWN_FOR * float(rows["gross"].sum())
    known = [
        name
        for name in ACCOUNTED
        if rows.filter(pl.col("accounted_for").str.contains(name))["gross"].sum() > most
    ]
    return known, [name for name in ACCOUNTED if name not in known]
