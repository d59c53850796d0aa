"""Convert models and encoded spectra to rows of the store's tables, and rows to codebooks."""

import binascii
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from dyelot.spectral.spectra.codebook import SQRT_OFFSET, Codebook
from dyelot.spectral.spectra.datasets import BATCH_SCHEMA
from dyelot.spectral.spectra.model import SpectralModel
from dyelot.store.schemas import SCHEMAS, conform

_LAB_DECIMALS = 4


def _to_list_series(values: NDArray[Any]) -> pl.Series:
    """Convert an array to a Polars series with one list of float32 per row, nested if need be."""
    dtype: pl.DataType = pl.Float32()
    for _ in range(values.ndim - 1):
        dtype = pl.List(dtype)
    return (
        pl.Series(values).cast(dtype) if values.size else pl.Series([[]] * len(values), dtype=dtype)
    )


def model_rows(model_id: str, model: SpectralModel) -> pl.DataFrame:
    """Return a model's rows of the `spectral_models` table, one row per cluster.

    A band that the model leaves out is NaN in every curve.

    `space` says what the curves model: "linear" for reflectance, or "root" for sqrt(reflectance +
    `lift`).
    """
    codebook, grid = model.codebook_, model.wavelengths_
    curves = np.full((*codebook.curves.shape[:2], len(grid)), np.nan, np.float32)
    curves[:, :, np.searchsorted(grid, codebook.wavelengths)] = codebook.curves
    rows = pl.DataFrame(
        {
            "cluster": np.arange(len(curves)),
            "mean": _to_list_series(curves[:, 0]),
            "components": _to_list_series(curves[:, 1 : 1 + codebook.components]),
            "quadratic": _to_list_series(curves[:, 1 + codebook.components :]),
        }
    ).with_columns(
        pl.col("components").list.head(pl.lit(codebook.sizes)),
        model_id=pl.lit(model_id),
        method=pl.lit(model.method),
        space=pl.lit("root" if codebook.curved else "linear"),
        lift=SQRT_OFFSET if codebook.curved else 0.0,
        wavelengths=pl.lit(grid.tolist()),
    )
    return conform(SCHEMAS["spectral_models"], rows).collect()


def codebook_from_rows(rows: pl.DataFrame) -> Codebook:
    """Rebuild a model's curves (its codebook) from its rows of `spectral_models`.

    The result can reconstruct stored spectra, but cannot encode new ones.
    """
    rows = rows.sort("cluster")
    component_counts = rows["components"].list.len().to_numpy().astype(np.intp)
    grid = rows["wavelengths"][0].to_numpy()
    term_count = 1 + component_counts.max() + len(rows["quadratic"][0])
    curves = np.zeros((rows.height, term_count, len(grid)), np.float32)
    for cluster, row in enumerate(rows.iter_rows(named=True)):
        cluster_curves = [row["mean"], *row["components"], *row["quadratic"]]
        curves[cluster, : len(cluster_curves)] = cluster_curves
    no_centres = np.empty((rows.height, 0), np.float32)  # only encoding needs centroids
    # The space "root" marks a quadratic (`curved`) model of the square root of reflectance.
    return Codebook(grid, curves, component_counts, no_centres, curved=rows["space"][0] == "root")


def _hex_codes(srgb: NDArray[np.uint8]) -> pl.Series:
    """Format sRGB colours (n, 3) as `#rrggbb`, without the cost of a Python string for each."""
    characters = np.full((len(srgb), 7), ord("#"), np.uint8)
    characters[:, 1:] = np.frombuffer(binascii.hexlify(srgb.tobytes()), np.uint8).reshape(-1, 6)
    offsets = np.arange(0, characters.size + 1, 7, dtype=np.int32)
    return pl.Series(
        pa.StringArray.from_buffers(len(srgb), pa.py_buffer(offsets), pa.py_buffer(characters))
    )


def batch_rows(
    model_id: str, model: SpectralModel, labels: pl.DataFrame, results: dict[str, NDArray[Any]]
) -> pl.DataFrame:
    """Return the rows to store for a batch of compressed spectra.

    `labels` has each spectrum's id, measurement condition and position in the input. `results` has
    their clusters, coefficients, errors and colours. The `lab_` columns are CIELAB under the
    model's illuminant, and the `daylight_` columns are CIELAB under D65.
    """
    columns = {
        name: pl.Series(results[name], nan_to_null=True)
        for name in ("cluster", "rmse", "gfc", "delta_e")
    }
    columns["coefficients"] = _to_list_series(results["coefficients"])
    component_counts = model.codebook_.sizes
    if component_counts.min() != component_counts.max():
        columns["coefficients"] = columns["coefficients"].list.head(
            pl.lit(component_counts[results["cluster"]])
        )
    if "srgb" in results:
        for prefix in ("lab", "daylight"):
            for axis, values in zip("lab", results[prefix].T.round(_LAB_DECIMALS), strict=True):
                columns[f"{prefix}_{axis}"] = pl.Series(values)
        columns["hex"] = _hex_codes(results["srgb"])
    viewing = {"illuminant": pl.lit(model.illuminant), "observer": pl.lit(model.observer)}
    rows = labels.with_columns(model_id=pl.lit(model_id), **viewing, **columns)
    return conform(BATCH_SCHEMA, rows, pad=True).collect()
