"""How far each batch is from its standard, under one light."""

from typing import NamedTuple

import numpy as np
import polars as pl

from dyelot.colour.cmc import cmc_axes, lch_differences, lengths
from dyelot.colour.difference import ciede2000
from dyelot.colour.spaces import Floats, xyz_to_lab
from dyelot.spectral.lab.curves import Curves, Indices
from dyelot.spectral.lab.difference_words import hue_words, in_words
from dyelot.spectral.lab.tolerance import DAYLIGHT, Tolerance


class Pairs(NamedTuple):
    """Batches with their standards, as rows of some `Curves`."""

    standards: Indices
    """Each once."""
    standard_of: Indices
    """For each batch, a place in `standards`."""
    batches: Indices


class Seen:
    """Pairs under one light."""

    def __init__(self, curves: Curves, pairs: Pairs, light: str, tolerance: Tolerance) -> None:
        self.light = light
        self._standard_of = pairs.standard_of
        xyz = curves.xyz(light, tolerance.observer)
        self._standards = xyz_to_lab(xyz[pairs.standards], white=1)
        self._standard_xyz = xyz[pairs.standards].take(pairs.standard_of, axis=0)
        self._batch_xyz = xyz.take(pairs.batches, axis=0)
        self._standard = self._standards.take(pairs.standard_of, axis=0)
        self._batch = xyz_to_lab(self._batch_xyz, white=1)
        self._lab = self._batch - self._standard
        self._lch = lch_differences(self._standard, self._batch)
        self._axes = cmc_axes(self._standards, tolerance.l_to_c).take(pairs.standard_of, axis=0)
        self.terms: Floats = self._lch / self._axes
        """CMC's three, whose length is the difference."""

    def rows(self, daylight: "Seen") -> pl.DataFrame:
        """Return the figures of `batch_differences`."""
        hues = hue_words(self._standards).take(self._standard_of, axis=0)
        rows = pl.DataFrame(
            {
                "delta_e_cmc": lengths(self.terms),
                "delta_e_2000": ciede2000(self._standard, self._batch),
                **dict(zip(("delta_l", "delta_a", "delta_b"), self._lab.T, strict=True)),
                **dict(zip(("delta_c", "delta_h"), self._lch.T[1:], strict=True)),
                **dict(zip(("lab_l", "lab_a", "lab_b"), self._batch.T, strict=True)),
                "off": in_words(self.terms, self._lab[:, 1:] / self._axes[:, 1:2], hues),
            }
        )
        return rows.with_columns(**self._metamerism(daylight), illuminant=pl.lit(self.light))

    def _metamerism(self, daylight: "Seen") -> dict[str, pl.Series | pl.Expr]:
        """Both forms of ISO 18314-4 first take out the difference that daylight shows."""
        if self.light == DAYLIGHT:
            nothing = pl.lit(None, pl.Float64)
            return {"metamerism": nothing, "metamerism_additive": nothing}
        matched = self._batch_xyz * daylight._standard_xyz / daylight._batch_xyz
        return {
            "metamerism": pl.Series(lengths(xyz_to_lab(matched, white=1) - self._standard)),
            "metamerism_additive": pl.Series(lengths(self._lab - daylight._lab)),
        }


def pairs_of(curves: Curves, standard_ids: pl.Series, batch_ids: pl.Series) -> Pairs:
    standards, standard_of = np.unique(curves.places(standard_ids), return_inverse=True)
    return Pairs(standards, standard_of, curves.places(batch_ids))
