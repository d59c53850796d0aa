"""Models and reduced spectra as rows of their tables, and back."""

import binascii
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from dyelot.spectral.spectra.codebook import LIFT, Codebook
from dyelot.spectral.spectra.datasets import BATCH
from dyelot.spectral.spectra.model import SpectralModel
from dyelot.store.schemas import SCHEMAS, conform

_LAB_DECIMALS = 4


def _lists(values: NDArray[Any]) -> pl.Series:
    """Turn each row of an array into a list, nested as deeply as it is."""
    kind: pl.DataType = pl.Float32()
    for _ in range(values.ndim - 1):
        kind = pl.List(kind)
    return (
        pl.Series(values).cast(kind) if values.size else pl.Series([[]] * len(values), dtype=kind)
    )


def model_rows(model_id: str, model: SpectralModel) -> pl.DataFrame:
    """Return a row a cluster. A band that the model leaves out is NaN in every curve."""
    book, grid = model.codebook_, model.wavelengths_
    curves = np.full((*book.curves.shape[:2], len(grid)), np.nan, np.float32)
    curves[:, :, np.searchsorted(grid, book.wavelengths)] = book.curves
    rows = pl.DataFrame(
        {
            "cluster": np.arange(len(curves)),
            "mean": _lists(curves[:, 0]),
            "components": _lists(curves[:, 1 : 1 + book.components]),
            "quadratic": _lists(curves[:, 1 + book.components :]),
        }
    ).with_columns(
        pl.col("components").list.head(pl.lit(book.sizes)),
        model_id=pl.lit(model_id),
        method=pl.lit(model.method),
        space=pl.lit("root" if book.curved else "linear"),
        lift=LIFT if book.curved else 0.0,
        wavelengths=pl.lit(grid.tolist()),
    )
    return conform(SCHEMAS["spectral_models"], rows).collect()


def codebook_of(rows: pl.DataFrame) -> Codebook:
    """Return what decodes a model's spectra, from its rows of `spectral_models`."""
    rows = rows.sort("cluster")
    sizes = rows["components"].list.len().to_numpy().astype(np.intp)
    grid = rows["wavelengths"][0].to_numpy()
    most = 1 + sizes.max() + len(rows["quadratic"][0])
    curves = np.zeros((rows.height, most, len(grid)), np.float32)
    for cluster, row in enumerate(rows.iter_rows(named=True)):
        own = [row["mean"], *row["components"], *row["quadratic"]]
        curves[cluster, : len(own)] = own
    no_centres = np.empty((rows.height, 0), np.float32)  # only encoding needs them
    return Codebook(grid, curves, sizes, no_centres, curved=rows["space"][0] == "root")


def _hex_codes(srgb: NDArray[np.uint8]) -> pl.Series:
    """Spell a million colours as `#rrggbb` without making a Python string of each."""
    letters = np.full((len(srgb), 7), ord("#"), np.uint8)
    letters[:, 1:] = np.frombuffer(binascii.hexlify(srgb.tobytes()), np.uint8).reshape(-1, 6)
    offsets = np.arange(0, letters.size + 1, 7, dtype=np.int32)
    return pl.Series(
        pa.StringArray.from_buffers(len(srgb), pa.py_buffer(offsets), pa.py_buffer(letters))
    )


def batch_rows(
    model_id: str, model: SpectralModel, labels: pl.DataFrame, found: dict[str, NDArray[Any]]
) -> pl.DataFrame:
    """Join a batch's labels to what `reduce_batch` found."""
    columns = {
        name: pl.Series(found[name], nan_to_null=True)
        for name in ("cluster", "rmse", "gfc", "delta_e")
    }
    columns["coefficients"] = _lists(found["coefficients"])
    sizes = model.codebook_.sizes
    if sizes.min() != sizes.max():
        columns["coefficients"] = columns["coefficients"].list.head(pl.lit(sizes[found["cluster"]]))
    if "srgb" in found:
        for kind in ("lab", "daylight"):
            for axis, values in zip("lab", found[kind].T.round(_LAB_DECIMALS), strict=True):
                columns[f"{kind}_{axis}"] = pl.Series(values)
        columns["hex"] = _hex_codes(found["srgb"])
    light = {"illuminant": pl.lit(model.illuminant), "observer": pl.lit(model.observer)}
    rows = labels.with_columns(model_id=pl.lit(model_id), **light, **columns)
    return conform(BATCH, rows, pad=True).collect()
