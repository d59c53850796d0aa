"""Compute the colour difference between each batch and its standard under one illuminant."""

from typing import NamedTuple

import numpy as np
import polars as pl

from dyelot.colour.cmc import cmc_axes, lch_differences, row_norms
from dyelot.colour.difference import ciede2000
from dyelot.colour.spaces import Floats, xyz_to_lab
from dyelot.spectral.lab.curves import Curves, Indices
from dyelot.spectral.lab.difference_words import describe_differences, hue_shift_words
from dyelot.spectral.lab.tolerance import DAYLIGHT, Tolerance


class CurvePairs(NamedTuple):
    """Which curve each batch has, and which standard's curve it is compared with."""

    standard_rows: Indices
    """The row in a `Curves` of each distinct standard."""
    standard_of_batch: Indices
    """For each batch, the index of its standard in `standard_rows`."""
    batch_rows: Indices
    """The row in the same `Curves` of each batch."""


class ColourDifferences:
    """The colour differences of batches from their standards, under one illuminant (`light`)."""

    def __init__(self, curves: Curves, pairs: CurvePairs, light: str, tolerance: Tolerance) -> None:
        """Compute each batch's and standard's colour under `light`, and their differences."""
        self.light = light
        self._standard_of_batch = pairs.standard_of_batch
        xyz = curves.xyz(light, tolerance.observer)
        self._distinct_standard_lab = xyz_to_lab(xyz[pairs.standard_rows], white=1)
        # Each array from here on has the shape (batches, 3).
        self._standard_xyz = xyz[pairs.standard_rows].take(pairs.standard_of_batch, axis=0)
        self._batch_xyz = xyz.take(pairs.batch_rows, axis=0)
        self._standard_lab = self._distinct_standard_lab.take(pairs.standard_of_batch, axis=0)
        self._batch_lab = xyz_to_lab(self._batch_xyz, white=1)
        self._delta_lab = self._batch_lab - self._standard_lab
        self._delta_lch = lch_differences(self._standard_lab, self._batch_lab)
        self._semi_axes = cmc_axes(self._distinct_standard_lab, tolerance.cmc_weights).take(
            pairs.standard_of_batch, axis=0
        )
        self.cmc_terms: Floats = self._delta_lch / self._semi_axes
        """dL, dC and dH over the semi-axes of the CMC ellipsoid. A row's norm is the CMC dE."""

    def to_frame(self, daylight: "ColourDifferences") -> pl.DataFrame:
        """Return each batch's colour differences, as columns of the table `batch_differences`.

        `daylight` has the same batches under D65, from which metamerism is measured.
        """
        hue_words = hue_shift_words(self._distinct_standard_lab).take(
            self._standard_of_batch, axis=0
        )
        # da and db divided by the CMC tolerance for chroma, for describing near-grey colours.
        ab_terms = self._delta_lab[:, 1:] / self._semi_axes[:, 1:2]
        rows = pl.DataFrame(
            {
                "delta_e_cmc": row_norms(self.cmc_terms),
                "delta_e_2000": ciede2000(self._standard_lab, self._batch_lab),
                **dict(zip(("delta_l", "delta_a", "delta_b"), self._delta_lab.T, strict=True)),
                **dict(zip(("delta_c", "delta_h"), self._delta_lch.T[1:], strict=True)),
                **dict(zip(("lab_l", "lab_a", "lab_b"), self._batch_lab.T, strict=True)),
                # How the batch is off colour, in words such as "darker, redder".
                "off": describe_differences(self.cmc_terms, ab_terms, hue_words),
            }
        )
        return rows.with_columns(
            **self._metamerism_indices(daylight), illuminant=pl.lit(self.light)
        )

    def _metamerism_indices(self, daylight: "ColourDifferences") -> dict[str, pl.Series | pl.Expr]:
        """Return the multiplicative and additive metamerism indices of ISO 18314-4, as columns.

        Each index is the dE*ab under this illuminant, after correcting the batch for the difference
        that it already shows in daylight. Under daylight itself, both indices are null.
        """
        if self.light == DAYLIGHT:
            null = pl.lit(None, pl.Float64)
            return {"metamerism": null, "metamerism_additive": null}
        corrected_xyz = self._batch_xyz * daylight._standard_xyz / daylight._batch_xyz
        corrected_lab = xyz_to_lab(corrected_xyz, white=1)
        return {
            "metamerism": pl.Series(row_norms(corrected_lab - self._standard_lab)),
            "metamerism_additive": pl.Series(row_norms(self._delta_lab - daylight._delta_lab)),
        }


def pair_curves(curves: Curves, standard_ids: pl.Series, batch_ids: pl.Series) -> CurvePairs:
    """Pair each dye batch with its standard, by finding the rows of both in `curves`.

    `standard_ids` and `batch_ids` each have one curve id per batch.
    """
    standard_rows, standard_of_batch = np.unique(
        curves.row_indices(standard_ids), return_inverse=True
    )
    return CurvePairs(standard_rows, standard_of_batch, curves.row_indices(batch_ids))
