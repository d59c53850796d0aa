"""From last season's demand to the shares of the next: by category, by family in it, by shade.

Each level is drawn towards what its parent and the whole shop suggest, and follows its trend.
"""

import polars as pl

CELL = ["category", "family", "shade"]
_FAMILY = ["category", "family"]
# What the rest of the shop counts for against a cell's own sales: so many units, or what so many
# options sell if that is more.
_PRIOR_FAMILIES, _PRIOR_SHADES = (100, 5), (30, 1.5)
_PRIOR_AFFINITY = 10  # units, against which a category's other seasons show its own taste
_TREND_SPREAD = 0.2  # of true yearly changes in a share, in the logarithm
_BRISK = 10  # units, with which an item's sales alone show when it was on sale
_DAMPING = 0.5  # of such a change that goes on for another year
_DEMAND = pl.col("demand")


def planned_shares(items: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each cell that sold, with its `share`, and the `trend` that is in that."""
    sums = pl.col("sold", "hidden", "bought", "demand", "off_season", "with_price", "with_stock")
    cells = (
        items.group_by(CELL)
        .agg(
            sums.sum(),
            offered=pl.col("was_offered").sum(),
            squares=(_DEMAND**2).sum(),
            largest=pl.max("sold"),
        )
        .filter(_DEMAND + pl.col("off_season") > 0)
        .filter(_DEMAND.sum().over("category") > 0)
        .sort(CELL)
    )
    an_option = float(cells["demand"].sum()) / max(float(cells["offered"].sum()), 1)
    families, shades = (max(units, n * an_option) for units, n in (_PRIOR_FAMILIES, _PRIOR_SHADES))
    cells = _with_level(cells, items, "category", [], prior_units=0)
    cells = _with_level(cells, items, "family", ["category"], prior_units=families)
    cells = _with_level(cells, items, "shade", _FAMILY, prior_units=shades)
    level = pl.col("category base") * pl.col("family base") * pl.col("shade base")
    share = pl.col("category share") * pl.col("family share") * pl.col("shade share")
    return cells.with_columns(share=share, trend=share / level)


def _with_level(
    cells: pl.DataFrame, items: pl.DataFrame, key: str, parents: list[str], prior_units: float
) -> pl.DataFrame:
    """Add each `key`'s share of its parent: `KEY base` before its trend, and `KEY share` after."""
    keys = [*parents, key]
    colour = [name for name in keys if name != "category"] or keys  # the same, in any category

    def of_parent(values: pl.Expr) -> pl.Expr:
        return values.sum().over(parents) if parents else values.sum()

    rows = cells.group_by(keys, maintain_order=True).agg(pl.col("demand", "off_season").sum())
    rows = rows.with_columns(
        everywhere=_DEMAND.sum().over(colour),
        all_off_season=pl.col("off_season").sum().over(colour),
    )
    part = (pl.col("all_off_season") / of_parent(pl.col("all_off_season"))).fill_nan(0)
    usual = part * of_parent(pl.col("off_season"))
    affinity = (pl.col("off_season") + _PRIOR_AFFINITY) / (usual + _PRIOR_AFFINITY)
    rows = rows.with_columns(prior=(pl.col("everywhere") + 1) * affinity)
    prior = pl.col("prior") / of_parent(pl.col("prior"))
    rows = rows.with_columns(
        base=(_DEMAND + prior_units * prior) / (of_parent(_DEMAND) + prior_units)
    )
    rows = rows.join(
        _trends(items, colour), on=colour, how="left", nulls_equal=True, maintain_order="left"
    )
    grown = pl.col("base") * pl.col("growth").fill_null(1)
    share = grown / of_parent(grown)
    rows = rows.select(*keys, pl.col("base").alias(f"{key} base"), share.alias(f"{key} share"))
    return cells.join(rows, on=keys, nulls_equal=True, maintain_order="left")


def _shows_its_range(items: pl.DataFrame) -> bool:
    """Whether most demand is for items whose weeks on sale are known, and not only guessed."""
    demand = pl.col("now") + pl.col("then")
    is_known = pl.col("launched").is_not_null() | (pl.col("with_stock") > 0) | (demand >= _BRISK)
    return bool(items.select((demand * is_known).sum() > demand.sum() / 2).item())


def _trends(items: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Return the damped `growth` of each group's rate of sale against its parent's, in a year.

    A range that was cut or widened is the buyer's doing, and no trend. Items are the unit of
    chance, and a change that their luck could explain is mostly dropped.
    """
    *parents, _ = keys
    now, then = pl.col("now"), pl.col("then")
    widened = pl.lit(1.0)
    if _shows_its_range(items):
        widened = (pl.sum("weeks_now") / pl.sum("weeks_then")).over(keys)
    rows = items.with_columns(then=then * widened).filter(then.is_finite(), now + then > 0)
    scale = now.sum() / then.sum()
    rows = rows.with_columns(then=then * (scale.over(parents) if parents else scale))
    groups = rows.group_by(keys).agg(
        now.sum(),
        then.sum(),
        spread=((now - then) ** 2).sum(),
        change=(now - then).sum(),
        n=pl.len(),
    )
    about_mean = pl.col("spread") - pl.col("change") ** 2 / (pl.col("n") + 1)
    variance = pl.max_horizontal(about_mean, now + then) / ((now + then) / 2) ** 2
    trust = _TREND_SPREAD**2 / (_TREND_SPREAD**2 + variance)
    growth = (_DAMPING * trust * (now / then).log()).exp()
    return groups.filter(now > 0, then > 0, then.is_finite()).select(*keys, growth=growth)
