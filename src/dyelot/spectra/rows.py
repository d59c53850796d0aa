"""Models and reduced spectra as rows of their tables, and back."""

import binascii
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from dyelot.naming.textbook import survey
from dyelot.naming.vocabulary import SHADES
from dyelot.spectra.codebook import LIFT, Codebook
from dyelot.spectra.datasets import BATCH
from dyelot.spectra.model import SpectralModel
from dyelot.store.schemas import SCHEMAS


def _lists(values: NDArray[Any]) -> pl.Series:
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
        lift=LIFT * book.curved,
        wavelengths=pl.lit(grid.tolist()),
    )
    return rows.select(pl.col(name).cast(kind) for name, kind in SCHEMAS["spectral_models"].items())


def codebook_of(rows: pl.DataFrame) -> Codebook:
    """Return what decodes a model's spectra, from its rows of `spectral_models`."""
    rows = rows.sort("cluster")
    sizes, grid = (
        rows["components"].list.len().to_numpy().astype(np.intp),
        rows["wavelengths"][0].to_numpy(),
    )
    curves = np.zeros(
        (rows.height, 1 + sizes.max() + len(rows["quadratic"][0]), len(grid)), np.float32
    )
    for k, (mean, components, quadratic) in enumerate(
        rows.select("mean", "components", "quadratic").rows()
    ):
        own = [mean, *components, *quadratic]
        curves[k, : len(own)] = own
    return Codebook(grid, curves, sizes, curves[:, 0, :0], curved=rows["space"][0] == "root")


def _hex_codes(srgb: NDArray[np.uint8]) -> pl.Series:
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
    if np.ptp(sizes := model.codebook_.sizes):
        columns["coefficients"] = columns["coefficients"].list.head(pl.lit(sizes[found["cluster"]]))
    if "srgb" in found:
        for kind in ("lab", "daylight"):
            columns |= {
                f"{kind}_{axis}": pl.Series(v)
                for axis, v in zip("lab", found[kind].T.round(4), strict=True)
            }
        columns["hex"] = _hex_codes(found["srgb"])
        columns["family"] = pl.Series([shade.family for shade in SHADES]).gather(found["shade"])
        columns["shade"] = pl.Series([shade.name for shade in SHADES]).gather(found["shade"])
        columns["name"] = pl.Series([name for name, _, _ in survey()]).gather(found["name"])
    rows = labels.with_columns(model_id=pl.lit(model_id), **columns)
    return rows.select(
        (pl.col(name) if name in rows.columns else pl.lit(None).alias(name)).cast(kind)
        for name, kind in BATCH.items()
    )
