"""From shares to whole units, with their likely range, and the options to spread them over."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import betaincinv

_QUANTILES = (0.1, 0.9)  # of an 80% range
_DRIFT = 0.12  # how far a well-known share moves in a year, as a part of itself
_OTHER_SEASON = 0.3  # the same, where the shares are another season's
_ADJUSTMENT_ERROR = 0.3  # of what was added for stock-outs, or taken out for markdowns
_LEAST_RENEWAL = 0.2  # even items that stay have their own fortunes
_LEAST_CONCENTRATION = 0.01


def with_units(
    cells: pl.DataFrame, total: int, renewal: float, *, is_seasonal: bool
) -> pl.DataFrame:
    """Add `units`, `low`, `high`, `options`, and what last year's mix would give as `as_before`.

    `renewal` is the share of a year's demand that is for new items.
    """
    share = pl.col("share") / pl.col("share").sum()
    cells = cells.with_columns(share=share, as_before=total * pl.col("sold") / pl.col("sold").sum())
    units = _whole(cells["share"].to_numpy(), total)
    low, high = _likely_range(cells, total, renewal, _DRIFT if is_seasonal else _OTHER_SEASON)
    cells = cells.with_columns(
        units=units, low=np.minimum(low, units), high=np.maximum(high, units)
    )
    # A category keeps its number of options, and each of them is to sell about as much.
    options = (pl.col("offered").sum() * pl.col("share") / pl.col("share").sum()).over("category")
    options = pl.min_horizontal(options.round().clip(1), "units").cast(pl.Int64)
    return cells.with_columns(options=options)


def _whole(shares: NDArray[np.float64], total: int) -> NDArray[np.int64]:
    """Round down, and give what is left to the largest remainders."""
    exact = shares / shares.sum() * total
    units: NDArray[np.int64] = np.floor(exact).astype(np.int64)
    units[np.argsort(units - exact, kind="stable")[: total - units.sum()]] += 1
    return units


def _likely_range(
    cells: pl.DataFrame, total: int, renewal: float, drift: float
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Take each share of the season's demand to follow a beta distribution."""
    share, demand = pl.col("share"), pl.col("demand")
    expected = share * demand.sum()
    # A few items make a cell, last year and next, so their sizes are its chance if they are new.
    usual_item = (pl.col("squares").sum() / demand.sum()).over("category")
    own_item = (pl.col("squares") + usual_item**2) / (demand + usual_item)
    lump = (own_item * max(renewal, _LEAST_RENEWAL)).clip(1)
    luck = lump * (1 / expected + 1 / (demand + lump))
    adjusted = (pl.col("hidden") + pl.col("bought")) / (pl.col("sold") + pl.col("hidden") + 1)
    relative = luck + drift**2 + (_ADJUSTMENT_ERROR * adjusted) ** 2
    spread = share * (1 - share)
    variance = relative * spread**2 + spread / total
    concentration = (spread / variance - 1).fill_nan(1).clip(_LEAST_CONCENTRATION)
    a, b = cells.select(a=share * concentration, b=(1 - share) * concentration).to_numpy().T
    low, high = (total * np.nan_to_num(betaincinv(a, b, q), nan=1) for q in _QUANTILES)
    return np.floor(low).astype(np.int64), np.ceil(high).astype(np.int64)
