"""Reconstruct a dataset's spectra from the store's tables, and export them."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from dyelot.errors import InputError, suggest_choice
from dyelot.io.files import atomic_write
from dyelot.io.readers.export import escape_formulas
from dyelot.spectral.spectra.codebook import Codebook, Codes, decode
from dyelot.spectral.spectra.table_rows import codebook_from_rows
from dyelot.store.snapshot import Store

_BATCH_VALUES = 1 << 22  # reflectance values that are decoded at once


def decode_dataset(store: Store, dataset: str) -> Iterator[pl.DataFrame]:
    """Yield a dataset's reconstructed spectra in batches, in the order in which they were read.

    Each batch has `sample_id` and one column of reflectance factors per wavelength. Bands that were
    not measured are null.
    """
    rows = store.spectra.filter(dataset=dataset).select(
        "sample_id", "model_id", "cluster", "coefficients"
    )
    model_ids = rows.select(pl.col("model_id").unique()).collect()["model_id"]
    if model_ids.is_empty():
        raise _unknown_dataset_error(store, dataset)
    codebooks = {
        model_id: codebook_from_rows(store.spectral_models.filter(model_id=model_id).collect())
        for model_id in model_ids
    }
    grid = np.unique(np.concatenate([codebook.wavelengths for codebook in codebooks.values()]))
    headings = [f"{wavelength:.10g}" for wavelength in grid]
    for batch in rows.collect_batches(chunk_size=max(_BATCH_VALUES // len(grid), 1)):
        values = np.full((batch.height, len(grid)), np.nan, np.float32)
        for (model_id,), model_batch in batch.with_row_index().group_by("model_id"):
            codebook = codebooks[model_id]
            bands = np.searchsorted(grid, codebook.wavelengths)
            values[np.ix_(model_batch["index"].to_numpy(), bands)] = decode(
                codebook, _codes_from_rows(codebook, model_batch)
            )
        columns = pl.from_numpy(values, headings, orient="row").fill_nan(None)
        yield batch.select("sample_id").hstack(columns)


def _unknown_dataset_error(store: Store, dataset: str) -> InputError:
    """Return the error for a dataset that the store lacks, suggesting the names that it has."""
    dataset_names = (
        store.spectra.select(pl.col("dataset").unique().sort()).collect()["dataset"].to_list()
    )
    hint = suggest_choice(dataset, dataset_names) if dataset_names else "The store has no spectra."
    return InputError(f"there is no dataset {dataset!r}. {hint}")


def _codes_from_rows(codebook: Codebook, rows: pl.DataFrame) -> Codes:
    """Return the clusters and coefficients in `rows`, which come from the `spectra` table.

    A list of coefficients that is shorter than the model's longest is padded with zeros.
    """
    padded = rows.select(
        pl.col("coefficients").list.get(j, null_on_oob=True).alias(str(j))
        for j in range(codebook.components)
    )
    return Codes(rows["cluster"].to_numpy(), padded.fill_null(0).to_numpy(order="c"))


def reconstruct(store: Store, dataset: str, target: Path) -> int:
    """Write a dataset's decoded spectra atomically to CSV or Parquet, and return their count."""
    write = {".csv": _write_csv, ".parquet": _write_parquet}.get(target.suffix.lower())
    if write is None:
        raise InputError(f"--out {target}: the file name must end in .csv or .parquet")
    store.refuse_as_output(target)
    with atomic_write(target) as file:
        return write(decode_dataset(store, dataset), file)


def _write_csv(batches: Iterator[pl.DataFrame], file: BinaryIO) -> int:
    """Write batches as one CSV, escaping ids that look like formulas. Returns the row count."""
    count = 0
    for batch in batches:
        safe = batch.with_columns(escape_formulas(pl.col("sample_id")))
        safe.write_csv(file, include_header=count == 0)
        count += batch.height
    return count


def _write_parquet(batches: Iterator[pl.DataFrame], file: BinaryIO) -> int:
    """Write batches as one Parquet file, and return the number of rows."""
    count = 0
    writer = None
    for batch in batches:
        table = batch.to_arrow()
        if writer is None:
            writer = pq.ParquetWriter(file, table.schema, use_dictionary=False)
        writer.write_table(table)
        count += batch.height
    if writer is not None:
        writer.close()
    return count
