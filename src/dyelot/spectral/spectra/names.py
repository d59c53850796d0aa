"""Name spectra by their colour in daylight, when they are published."""

import numpy as np
import polars as pl

from dyelot.colour.naming.vocabulary import SHADES

_NAMES = dict.fromkeys(("family", "shade", "name"), pl.String())


def with_names(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Add `family`, `shade` and `name`, which are null for a spectrum without a colour."""
    daylight = pl.struct("daylight_l", "daylight_a", "daylight_b")
    names = daylight.map_batches(_names, pl.Struct(_NAMES), is_elementwise=True)
    return rows.with_columns(names=names).unnest("names")


def _names(daylight: pl.Series) -> pl.Series:
    if daylight.is_empty():
        return pl.Series(dtype=pl.Struct(_NAMES))
    from dyelot.colour.naming.textbook import (  # numba: only if there is work
        survey,
        textbook_shades,
    )

    lab = daylight.struct.unnest().to_numpy(order="c", writable=True)
    shades, names = textbook_shades(np.nan_to_num(lab))
    named = pl.DataFrame(
        {
            "family": pl.Series([shade.family for shade in SHADES]).gather(shades),
            "shade": pl.Series([shade.name for shade in SHADES]).gather(shades),
            "name": pl.Series([entry.name for entry in survey()]).gather(names),
        }
    )
    has_colour = pl.Series(~np.isnan(lab[:, 0]))
    return named.select(pl.when(has_colour).then(pl.all()).name.keep()).to_struct()
