"""Add colour names to spectra that are being published, from their CIELAB colour under D65."""

import numpy as np
import polars as pl

from dyelot.colour.naming.vocabulary import SHADES

_NAME_COLUMNS = dict.fromkeys(("family", "shade", "name"), pl.String())


def with_colour_names(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Add three colour names to spectra, from their CIELAB under D65 (the `daylight_` columns).

    `family` is a broad colour such as blue, `shade` is a buyer's word within it such as navy, and
    `name` comes from the xkcd colour survey. All three are null for a spectrum that has no colour.
    """
    daylight = pl.struct("daylight_l", "daylight_a", "daylight_b")
    names = daylight.map_batches(_name_colours, pl.Struct(_NAME_COLUMNS), is_elementwise=True)
    return rows.with_columns(names=names).unnest("names")


def _name_colours(daylight: pl.Series) -> pl.Series:
    """Convert a struct series of CIELAB colours under D65 to a struct series of colour names.

    `family` is a broad colour such as blue, `shade` is a buyer's word within it such as navy, and
    `name` comes from the xkcd colour survey. All three are null for a missing colour.
    """
    if daylight.is_empty():
        return pl.Series(dtype=pl.Struct(_NAME_COLUMNS))
    # This import loads numba, so it waits until there are colours to name.
    from dyelot.colour.naming.reference_colours import name_measured_colours, survey_names

    lab = daylight.struct.unnest().to_numpy(order="c", writable=True)
    shade_indices, name_indices = name_measured_colours(np.nan_to_num(lab))
    names = pl.DataFrame(
        {
            "family": pl.Series([shade.family for shade in SHADES]).gather(shade_indices),
            "shade": pl.Series([shade.name for shade in SHADES]).gather(shade_indices),
            "name": pl.Series([entry.name for entry in survey_names()]).gather(name_indices),
        }
    )
    has_colour = pl.Series(~np.isnan(lab[:, 0]))
    return names.select(pl.when(has_colour).then(pl.all()).name.keep()).to_struct()
