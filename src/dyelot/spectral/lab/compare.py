"""The comparison as a plain function, with no store."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from dyelot.errors import InputError, suggestion
from dyelot.settings import QcSettings
from dyelot.spectral.lab.curves import Curves, curve_rows
from dyelot.spectral.lab.judge import KEY, Comparison, judge
from dyelot.spectral.lab.samples import checked_curves
from dyelot.spectral.lab.tolerance import Tolerance, given, tolerance_of

_OF_BATCHES = (
    "verdict delta_e worst_light off metamerism strength shade_group group_holds tolerance"
)


def compare(
    standard: ArrayLike,
    batches: ArrayLike,
    wavelengths: ArrayLike,
    *,
    batch_wavelengths: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    **tolerance: Any,
) -> Comparison:
    """Judge one batch, or a row each, against a standard. Curves are factors: 1 is a perfect white.

    `tolerance` takes `formula`, `ratio`, `limit`, `lights`, `observer` and `group_within`.
    """
    for name in tolerance.keys() - set(Tolerance._fields):
        raise InputError(f"unknown setting {name!r}. {suggestion(name, Tolerance._fields)}")
    wanted = tolerance_of(given(QcSettings.parse(tolerance)))
    target = _curves("standard", standard, wavelengths)
    own_grid = wavelengths if batch_wavelengths is None else batch_wavelengths
    lots = _curves("batch", batches, own_grid)
    if target.height != 1:
        raise InputError(f"give one standard, not {target.height}")
    names = [names] if isinstance(names, str) else names
    if names is not None and len(names) != lots.height:
        raise InputError(f"there are {len(names)} names for {lots.height} batches")
    rows = lots.select(
        standard=pl.lit(""),
        batch=pl.int_range(pl.len()) if names is None else pl.Series(list(map(str, names))),
        measurement=1,
        measured=pl.lit(None, pl.Datetime),
        cause=pl.lit(None, pl.String),
        compared_curve_id="curve_id",
        standard_curve_id=pl.lit(target["curve_id"][0], pl.Int64),
    )
    curves = pl.concat([target, lots]).filter(pl.col("curve_id").is_first_distinct())
    found = judge(rows, Curves(curves), wanted)
    return Comparison(
        found.batches.select("batch", *_OF_BATCHES.split()),
        found.differences.select("batch", pl.exclude(KEY)),
    )


def _curves(kind: str, factors: ArrayLike, wavelengths: ArrayLike) -> pl.DataFrame:
    try:
        values, grid = np.array(factors, np.float64, ndmin=2), np.array(wavelengths, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"the {kind} and its wavelengths must be arrays of numbers") from None
    if values.ndim != 2 or values.shape[1] != grid.size or not values.size:
        raise InputError(f"the {kind} has the shape {values.shape}, for {grid.size} wavelengths")

    def fault(row: int, message: str) -> InputError:
        return InputError(f"{kind} {row}: {message}. Give factors, not percent.")

    parts = [
        curve_rows(bands, part).with_columns(row=rows)
        for rows, bands, part in checked_curves(kind, grid, values, fault)
    ]
    return pl.concat(parts).sort("row").drop("row")
