"""Spread a buy over the listed items that will be on sale in a season."""

import polars as pl

from dyelot.analysis.planning.actions import advise_colours
from dyelot.analysis.planning.backtest import family_miss
from dyelot.analysis.planning.cells import CELL, divide
from dyelot.analysis.planning.forecast import SeasonForecast
from dyelot.analysis.planning.item_forecast import forecast_items
from dyelot.analysis.planning.order import with_purchases, with_units
from dyelot.analysis.planning.ranges import Shares, fit_width
from dyelot.analysis.planning.reasons import describe_returns
from dyelot.errors import InputError

_NOTABLE_EFFECT = 0.05


def order_by_item(
    forecast: SeasonForecast, units: int, category: str | None
) -> tuple[pl.DataFrame, list[float]]:
    """Return a row for each listed item, and how far the same method missed in each past season."""
    demand, cells, lines = forecast.demand, forecast.cells, forecast.evidence.lines
    past = [
        (forecast_items(demand, cells, own.evidence).shares, own.wanted)
        for own in forecast.backtest.seasons
    ]
    misses = [
        family_miss(cells, cells.totals(shares.mean), cells.totals(wanted))
        for shares, wanted in past
    ]
    items = forecast_items(demand, cells, forecast.evidence)
    figures = {name: values for name, values in items._asdict().items() if name != "shares"}
    rows = demand.items.select("item_id", *CELL, "cost", "full_price").with_columns(
        **figures, **items.shares._asdict(), stock=forecast.opening_stock, is_new=lines.is_new
    )
    rows = rows.filter(lines.is_listed)
    if category:
        rows = rows.filter(category=category)
    if rows.is_empty():
        raise InputError(
            "no listed item is on sale in that season. Load the season's items with "
            "`dyelot catalogue`, or plan by shade."
        )
    mean = rows["mean"].to_numpy()
    shares = Shares(
        divide(mean, mean.sum(), 1 / len(mean)), fit_width(past) * rows["error"].to_numpy()
    )
    rows = rows.join(
        _returned_families(forecast),
        on=["category", "family"],
        how="left",
        nulls_equal=True,
        maintain_order="left",
    )
    rows = with_units(rows, shares, units).with_columns(
        reason=_reason(forecast.basis.planned.length)
    )
    return with_purchases(rows), misses


def _returned_families(forecast: SeasonForecast) -> pl.DataFrame:
    """Return each category and family that is returned far more than others, with a sentence."""
    families = advise_colours(forecast, ["family"]).filter("is_returned")
    sentences = [
        describe_returns(row).replace("its units", "its colour's units")
        for row in families.to_dicts()
    ]
    return families.select("category", "family", returns=pl.Series(sentences, dtype=pl.String))


def _reason(season_days: int) -> pl.Expr:
    """Return the sentences on what each item's units rest on."""

    def whole(value: pl.Expr) -> pl.Expr:
        return value.round().cast(pl.Int64)

    history = (
        pl.when("is_new")
        .then(pl.lit("It is new, so it is planned as a typical item of its category and colour."))
        .when(pl.col("recent_units") < 0.5)
        .then(pl.lit("It has sold none in the last six months."))
        .otherwise(
            pl.format(
                "About {} were wanted in the last six months, so it gets {}% of a typical item "
                "of its category, colour and age.",
                whole(pl.col("recent_units")),
                whole(100 * pl.col("strength")),
            )
        )
    )
    days, effect = pl.col("days_on_sale"), pl.col("colour_effect") - 1
    time = pl.when(days < season_days).then(
        pl.format(f"It is on sale for {{}} of the {season_days} days.", whole(days))
    )
    colour = pl.when(effect.abs() >= _NOTABLE_EFFECT, pl.col("family").is_not_null()).then(
        pl.format(
            "Items of its colour sell {}% {} than the category's average.",
            whole(100 * effect.abs()),
            pl.when(effect > 0).then(pl.lit("more")).otherwise(pl.lit("less")),
        )
    )
    return pl.concat_str(history, time, colour, "returns", separator=" ", ignore_nulls=True)
