"""Decide what to advise for each colour: buy more, buy less, hold, or unsure.

A colour is compared with the others of its *scope*, which is its category or the whole shop. So an
action depends on neither the size of the buy nor the categories that it covers.
"""

import polars as pl

from dyelot.analysis.planning.cells import CELL
from dyelot.analysis.planning.forecast import SeasonForecast

BUY_MORE, BUY_LESS, HOLD, UNSURE = "buy more", "buy less", "hold", "unsure"
STEPS = ("stock_outs", "markdowns", "trend", "shop_mix")
"""The steps from last year's mix to the plan. Each leads from one of `_STAGES` to the next."""
_STAGES = ("sold", "with_lost", "at_full_price", "with_trend", "planned")
_NOTABLE_FACTOR = 1.1  # a smaller change from last year's mix is no change of course
_STANDARD_ERRORS = 2.5  # a smaller difference is within the noise
_MIN_UNITS, _MIN_OPTIONS = 30, 3  # of last season, to advise from
# A colour is returned far more than others if its rate is this many times theirs, and this much
# more.
_RETURN_FACTOR, _RETURN_MARGIN = 1.5, 0.1


def advise_colours(
    forecast: SeasonForecast, colour: list[str], *, overall: bool = False
) -> pl.DataFrame:
    """Return a row for each family or shade of each category, or of the whole shop if `overall`.

    `colour` is the keys of a colour. Besides the sums of `SeasonForecast.figures` and the `action`,
    a row has its `share` of its scope, `last_year_share`, and each of `STEPS` as a part of the
    scope.
    """
    figures = forecast.figures
    if overall:
        figures = figures.with_columns(category=pl.lit(None, pl.String))
    has_season = forecast.basis.years_back is not None
    families = _with_actions(_compare(figures, ["family"]), has_season)
    if colour == ["family"]:
        return families
    families = families.select(
        "category", "family", family_action="action", family_is_returned="is_returned"
    )
    shades = _compare(figures, colour).join(
        families, on=["category", "family"], nulls_equal=True, maintain_order="left"
    )
    return _in_line_with_family(_with_actions(shades, has_season))


def _compare(figures: pl.DataFrame, colour: list[str]) -> pl.DataFrame:
    """Add up the cells by colour, and compare each colour with the rest of its scope."""
    rows = figures.group_by("category", *colour, maintain_order=True).agg(
        pl.first("cell"), pl.exclude("cell", *CELL).sum()
    )
    shares = [(pl.col(stage) / _in_scope(pl.col(stage))).fill_nan(0) for stage in _STAGES]
    steps = {
        step: after - before for step, before, after in zip(STEPS, shares, shares[1:], strict=False)
    }
    returned, sold = pl.col("returned"), pl.col("sold_in_year")
    return rows.with_columns(
        **steps,
        last_year_share=shares[0],
        share=shares[-1],
        adjustment_noise=_adjustment_noise(),
        others_lost_rate=(_in_others(pl.col("lost")) / _in_others(pl.col("sold"))).fill_nan(0),
        others_extra_rate=(_in_others(pl.col("extra")) / _in_others(pl.col("sold"))).fill_nan(0),
        return_rate=pl.when(sold > 0, returned.sum() > 0).then(returned / sold),
        others_return_rate=(_in_others(returned) / _in_others(sold)).fill_nan(None),
        scope_purchases=_in_scope(pl.col("purchases")),
    )


def _in_scope(values: pl.Expr) -> pl.Expr:
    return values.sum().over("category")


def _in_others(values: pl.Expr) -> pl.Expr:
    return (_in_scope(values) - values).round(6)


def _adjustment_noise() -> pl.Expr:
    """Return the standard error of the steps for stock-outs and markdowns, as a part of the scope.

    Each is a ratio of sums over items, so its variance comes from how much the items differ.
    """
    names = ("sold", "lost", "extra", "sold_squares", "sold_by_adjustment", "adjustment_squares")

    def variance(sold: pl.Expr, lost: pl.Expr, extra: pl.Expr, *moments: pl.Expr) -> pl.Expr:
        ratio = (lost - extra) / sold
        residual = moments[2] - 2 * ratio * moments[1] + ratio**2 * moments[0]
        return (pl.max_horizontal(residual, lost + extra) / sold**2).fill_nan(0)

    own = [pl.col(name) for name in names]
    share = pl.col("sold") / _in_scope(pl.col("sold"))
    return share * (1 - share) * (variance(*own) + variance(*map(_in_others, own))).sqrt()


def _with_actions(rows: pl.DataFrame, has_season: bool) -> pl.DataFrame:
    """Add each colour's `action`, and the facts that decide it."""
    share, before = pl.col("share"), pl.col("last_year_share")
    direction = (
        pl.when(share > _NOTABLE_FACTOR * before)
        .then(1)
        .when(share < before / _NOTABLE_FACTOR)
        .then(-1)
        .otherwise(0)
    )
    # The trend is already shrunk by its own noise. The pull towards the shop's mix only takes out
    # last season's luck, so it counts only if that luck cannot explain it.
    found = pl.col("stock_outs") + pl.col("markdowns") + pl.col("trend")
    is_found = (direction * found > _STANDARD_ERRORS * pl.col("adjustment_noise")) & (
        direction * found >= (share - before).abs() / 2
    )
    luck = (share * (1 - share) / pl.col("scope_purchases")).sqrt() + pl.col("adjustment_noise")
    rate, others = pl.col("return_rate"), pl.col("others_return_rate")
    return_noise = (rate / pl.col("sold_in_year")).sqrt()
    margin = pl.max_horizontal(_RETURN_MARGIN, _STANDARD_ERRORS * return_noise)
    rows = rows.with_columns(
        direction=direction,
        is_clear=is_found | ((share - before).abs() > _STANDARD_ERRORS * luck),
        is_thin=(pl.col("sold") < _MIN_UNITS) | (pl.col("offered") < _MIN_OPTIONS),
        is_covered=(pl.col("stock") >= pl.col("planned").clip(1))
        & (pl.col("sold") + pl.col("rest_of_year") > 0),
        is_returned=((rate >= _RETURN_FACTOR * others) & (rate >= others + margin)).fill_null(
            False
        ),
    )
    action = (
        pl.when("is_covered")
        .then(pl.lit(BUY_LESS))
        .when(pl.col("is_thin") | (not has_season))
        .then(pl.lit(UNSURE))
        .when(pl.col("is_clear"), pl.col("direction") < 0)
        .then(pl.lit(BUY_LESS))
        .when(pl.col("is_clear"), pl.col("direction") > 0, ~pl.col("is_returned"))
        .then(pl.lit(BUY_MORE))
        .otherwise(pl.lit(HOLD))
    )
    return rows.with_columns(action=action)


def _in_line_with_family(shades: pl.DataFrame) -> pl.DataFrame:
    """Give a shade its family's action if it moves that way too, and never the opposite action.

    A family has more evidence than its shades. A shade's own stock and returns still come first.
    """
    action, family, direction = pl.col("action"), pl.col("family_action"), pl.col("direction")
    is_barred = pl.col("is_returned") | pl.col("family_is_returned")
    revised = (
        pl.when("is_covered")
        .then(action)
        .when(family == BUY_MORE, direction > 0, ~is_barred)
        .then(family)
        .when(family == BUY_LESS, direction < 0)
        .then(family)
        .when(action == BUY_MORE, (family == BUY_LESS) | is_barred)
        .then(pl.lit(HOLD))
        .when(action == BUY_LESS, family == BUY_MORE)
        .then(pl.lit(HOLD))
        .otherwise(action)
    )
    return shades.with_columns(action=revised)
