"""`dyelot.compare`: judge dye batches against a standard from arrays, without a store."""

from collections.abc import Sequence, Sized
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from dyelot.arguments import argument_error
from dyelot.errors import InputError, suggest_choice
from dyelot.settings import QcSettings
from dyelot.spectral.lab.curves import Curves, curve_rows
from dyelot.spectral.lab.judge import BATCH_KEY, Comparison, judge_batches
from dyelot.spectral.lab.samples import validate_curves
from dyelot.spectral.lab.tolerance import Tolerance, explicit_tolerance_options, make_tolerance

_RESULT_COLUMNS = (
    "verdict delta_e worst_light off metamerism strength shade_group group_holds tolerance"
)
_SETTINGS = [name for name in Tolerance._fields if name in QcSettings.model_fields]


def compare(
    standard: ArrayLike,
    batches: ArrayLike,
    wavelengths: ArrayLike,
    *,
    batch_wavelengths: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    **tolerance: Any,
) -> Comparison:
    """Compare dye batches with a colour standard, and return their verdicts and differences.

    `standard` is one reflectance curve. `batches` is one curve, or an array with a curve in each
    row. Values are reflectance factors, so a perfect white is 1. The curves are sampled at
    `wavelengths`, unless `batch_wavelengths` gives other wavelengths for the batches. Without
    `names`, the batches are numbered from 0.

    The other keyword arguments set the tolerance:

    - `formula`: the colour difference formula, "cmc" or "ciede2000".
    - `ratio`: the CMC formula's lightness and chroma weights, such as "2:1".
    - `limit`: the largest colour difference (dE) that passes.
    - `lights`: the illuminants, under all of which a batch must pass.
    - `observer`: the CIE standard observer, 2 or 10 degrees.
    - `group_within`: the largest CMC difference between batches that are grouped as matching.
    """
    for name in tolerance.keys() - set(_SETTINGS):
        raise InputError(f"unknown setting {name!r}. {suggest_choice(name, _SETTINGS)}")
    parsed_tolerance = make_tolerance(explicit_tolerance_options(QcSettings.parse(tolerance)))
    standard_curves = _to_curve_rows("standard", standard, wavelengths)
    batch_grid = wavelengths if batch_wavelengths is None else batch_wavelengths
    batch_curves = _to_curve_rows("batches", batches, batch_grid)
    if standard_curves.height != 1:
        raise InputError(
            f"`standard` must be one reflectance curve, but {standard_curves.height} curves were "
            "given. Call `compare` once for each standard."
        )
    names = [names] if isinstance(names, str) else names
    if not isinstance(names, Sized | None):
        raise argument_error("names", "a list with a name for each batch", names)
    if names is not None and len(names) != batch_curves.height:
        raise InputError(
            f"there are {len(names)} names for {batch_curves.height} batches. "
            "Give `names` exactly one name for each batch."
        )
    paired = batch_curves.select(
        standard=pl.lit(""),
        batch=pl.int_range(pl.len()) if names is None else pl.Series(list(map(str, names))),
        measurement=1,
        measured=pl.lit(None, pl.Datetime),
        cause=pl.lit(None, pl.String),
        compared_curve_id="curve_id",
        standard_curve_id=pl.lit(standard_curves["curve_id"][0], pl.Int64),
    )
    curves = pl.concat([standard_curves, batch_curves]).filter(
        pl.col("curve_id").is_first_distinct()
    )
    comparison = judge_batches(paired, Curves(curves), parsed_tolerance)
    return Comparison(
        comparison.batches.select("batch", *_RESULT_COLUMNS.split()),
        comparison.differences.select("batch", pl.exclude(BATCH_KEY)),
    )


def _to_curve_rows(role: str, factors: ArrayLike, wavelengths: ArrayLike) -> pl.DataFrame:
    """Validate a caller's reflectance curves, and return them as rows of the `curves` table.

    `role` is "standard" or "batches", and names the argument in error messages.
    """
    try:
        values, grid = np.array(factors, np.float64, ndmin=2), np.array(wavelengths, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"`{role}` and `wavelengths` must be arrays of numbers") from None
    if values.ndim != 2 or values.shape[1] != grid.size or not values.size:
        raise InputError(
            f"`{role}` has the shape {values.shape}, but there are {grid.size} "
            "`wavelengths`. Give at least one curve, as a row with one value for each wavelength."
        )

    def make_error(row: int, message: str) -> InputError:
        """Return the error for an invalid curve, with its row and a reminder of the scale."""
        return InputError(
            f"row {row} of `{role}`: {message}. Note that `compare` takes reflectance factors (1 "
            "is a perfect white), not percent."
        )

    frames = [
        curve_rows(measured_grid, curves).with_columns(row=rows)
        for rows, measured_grid, curves in validate_curves(role, grid, values, make_error)
    ]
    return pl.concat(frames).sort("row").drop("row")
