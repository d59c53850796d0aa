"""Draw a hyperspectral image (a cube) as maps of its colours, clusters and errors."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from dyelot.colour.spaces import lab_to_srgb

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

_PIXEL_ID_PATTERN = r"^(?P<cube>.*?)(?:: )?line (?P<y>\d+), sample (?P<x>\d+)$"
_DAYLIGHT_COLUMNS = ["daylight_l", "daylight_a", "daylight_b"]
_MAX_SIDE_PIXELS = 1000  # larger images are subsampled
_COLOUR_BAR_QUANTILE = 0.99  # the colour bar ends at this quantile of the errors


def cube_pixels(rows: pl.LazyFrame) -> pl.DataFrame:
    """Return the pixels of a load's first hyperspectral cube, with `x` and `y` parsed from ids.

    A pixel's sample id gives its position, as in `line 3, sample 7`. Rows whose ids could be SKUs
    (where `named` is true) are not pixels. A large cube is subsampled for drawing. The result is
    empty if the load has no cube.
    """
    pixels = rows.filter(~pl.col("named")).select(
        pl.col("sample_id").str.extract_groups(_PIXEL_ID_PATTERN).struct.unnest(),
        *("cluster", "rmse", "delta_e", *_DAYLIGHT_COLUMNS),
    )
    pixels = pixels.drop_nulls("x").cast({"x": pl.Int32, "y": pl.Int32})
    pixels = pixels.filter(pl.col("cube") == pl.col("cube").first())
    step = pl.max_horizontal(pl.max("x"), pl.max("y")) // _MAX_SIDE_PIXELS + 1
    subsampled = pixels.with_columns(step=step).filter(
        pl.col("x") % pl.col("step") == 0, pl.col("y") % pl.col("step") == 0
    )
    return subsampled.with_columns(pl.col("x", "y") // pl.col("step")).collect()


def draw_cube(figure: "SubFigure", pixels: pl.DataFrame) -> None:
    """Draw a hyperspectral cube's colours, clusters and reconstruction errors side by side.

    A pixel without data stays blank. A cube that does not cover the visible range gets no colour
    panel, and its errors are shown as RMSE instead of dE00.
    """
    y, x = pixels["y"].to_numpy(), pixels["x"].to_numpy()
    shape = (y.max() + 1, x.max() + 1)
    has_colour = pixels["delta_e"].count() > 0
    panels = list(figure.subplots(1, 3 if has_colour else 2))
    for axes in panels:
        axes.set(xticks=[], yticks=[])
    if has_colour:
        rgba = np.zeros((*shape, 4), np.uint8)
        rgba[y, x, :3] = lab_to_srgb(pixels.select(_DAYLIGHT_COLUMNS).fill_null(0).to_numpy())
        rgba[y, x, 3] = 255
        panels[0].imshow(rgba)
        panels[0].set_title(f"Colours in daylight {pixels['cube'][0]}".strip(), parse_math=False)
    clusters, errors = np.full((2, *shape), np.nan)
    clusters[y, x] = pixels["cluster"].to_numpy()
    panels[-2].imshow(clusters, cmap="nipy_spectral", interpolation="nearest")
    panels[-2].set_title(f"Clusters: {pixels['cluster'].n_unique()}")
    errors[y, x] = pixels["delta_e" if has_colour else "rmse"].to_numpy()
    error_image = panels[-1].imshow(
        errors, cmap="magma", vmin=0, vmax=np.nanquantile(errors, _COLOUR_BAR_QUANTILE)
    )
    panels[-1].set_title(f"Reconstruction error, {'dE00' if has_colour else 'RMSE'}")
    figure.colorbar(error_image, ax=panels[-1], extend="max", shrink=0.8)
