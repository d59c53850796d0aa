"""Draw a cube as it lies: its colours, its clusters and its errors."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from dyelot.colour.spaces import lab_to_srgb

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

_PIXEL = r"^(?P<cube>.*?)(?:: )?line (?P<y>\d+), sample (?P<x>\d+)$"
_DAYLIGHT = ["daylight_l", "daylight_a", "daylight_b"]
_MOST_ACROSS = 1000  # pixels that are drawn
_BRIGHTEST = 0.99  # the quantile of the errors at the top of their scale


def cube_pixels(rows: pl.LazyFrame) -> pl.DataFrame:
    """Return the spectra of a load's first cube with their `x` and `y`, or none if it has none."""
    pixels = rows.filter(~pl.col("named")).select(
        pl.col("sample_id").str.extract_groups(_PIXEL).struct.unnest(),
        *("cluster", "rmse", "delta_e", *_DAYLIGHT),
    )
    pixels = pixels.drop_nulls("x").cast({"x": pl.Int32, "y": pl.Int32})
    pixels = pixels.filter(pl.col("cube") == pl.col("cube").first())
    step = pl.max_horizontal(pl.max("x"), pl.max("y")) // _MOST_ACROSS + 1
    kept = pixels.with_columns(step=step).filter(
        pl.col("x") % pl.col("step") == 0, pl.col("y") % pl.col("step") == 0
    )
    return kept.with_columns(pl.col("x", "y") // pl.col("step")).collect()


def draw_cube(figure: "SubFigure", pixels: pl.DataFrame) -> None:
    """A pixel without data stays blank. A cube outside the visible has no colours, and RMSE."""
    y, x = pixels["y"].to_numpy(), pixels["x"].to_numpy()
    shape = (y.max() + 1, x.max() + 1)
    is_coloured = pixels["delta_e"].count() > 0
    panels = list(figure.subplots(1, 3 if is_coloured else 2))
    for axes in panels:
        axes.set(xticks=[], yticks=[])
    if is_coloured:
        picture = np.zeros((*shape, 4), np.uint8)
        picture[y, x, :3] = lab_to_srgb(pixels.select(_DAYLIGHT).fill_null(0).to_numpy())
        picture[y, x, 3] = 255
        panels[0].imshow(picture)
        panels[0].set_title(f"Colours in daylight {pixels['cube'][0]}".strip(), parse_math=False)
    clusters, errors = np.full((2, *shape), np.nan)
    clusters[y, x] = pixels["cluster"].to_numpy()
    panels[-2].imshow(clusters, cmap="nipy_spectral", interpolation="nearest")
    panels[-2].set_title(f"Clusters: {pixels['cluster'].n_unique()}")
    errors[y, x] = pixels["delta_e" if is_coloured else "rmse"].to_numpy()
    drawn = panels[-1].imshow(errors, cmap="magma", vmin=0, vmax=np.nanquantile(errors, _BRIGHTEST))
    panels[-1].set_title(f"Error as stored, {'dE00' if is_coloured else 'RMSE'}")
    figure.colorbar(drawn, ax=panels[-1], extend="max", shrink=0.8)
