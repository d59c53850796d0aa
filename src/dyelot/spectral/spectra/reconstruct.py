"""Give a dataset's curves back, from the public tables alone."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from dyelot.errors import InputError, suggestion
from dyelot.io.files import atomic_write
from dyelot.io.readers.export import spreadsheet_safe
from dyelot.spectral.spectra.codebook import Codebook, Codes, decode
from dyelot.spectral.spectra.rows import codebook_of
from dyelot.store.snapshot import Store

_VALUES = 1 << 22  # decoded at once


def curves(store: Store, dataset: str) -> Iterator[pl.DataFrame]:
    """Yield `sample_id` and a column a wavelength, in input order. Unmeasured bands are null."""
    rows = store.spectra.filter(dataset=dataset).select(
        "sample_id", "model_id", "cluster", "coefficients"
    )
    ids = rows.select(pl.col("model_id").unique()).collect()["model_id"]
    if ids.is_empty():
        raise _no_such_dataset(store, dataset)
    books = {
        name: codebook_of(store.spectral_models.filter(model_id=name).collect()) for name in ids
    }
    grid = np.unique(np.concatenate([book.wavelengths for book in books.values()]))
    names = [f"{wavelength:.10g}" for wavelength in grid]
    for batch in rows.collect_batches(chunk_size=max(_VALUES // len(grid), 1)):
        values = np.full((batch.height, len(grid)), np.nan, np.float32)
        for (model_id,), part in batch.with_row_index().group_by("model_id"):
            book = books[model_id]
            bands = np.searchsorted(grid, book.wavelengths)
            values[np.ix_(part["index"].to_numpy(), bands)] = decode(book, _codes(book, part))
        columns = pl.from_numpy(values, names, orient="row").fill_nan(None)
        yield batch.select("sample_id").hstack(columns)


def _no_such_dataset(store: Store, dataset: str) -> InputError:
    known = store.spectra.select(pl.col("dataset").unique().sort()).collect()["dataset"].to_list()
    hint = suggestion(dataset, known) if known else "The store has no spectra."
    return InputError(f"there is no dataset {dataset!r}. {hint}")


def _codes(book: Codebook, rows: pl.DataFrame) -> Codes:
    """Pad with zeros the coefficients of clusters that have fewer than the rest."""
    padded = rows.select(
        pl.col("coefficients").list.get(j, null_on_oob=True).alias(str(j))
        for j in range(book.components)
    )
    return Codes(rows["cluster"].to_numpy(), padded.fill_null(0).to_numpy(order="c"))


def reconstruct(store: Store, dataset: str, target: Path) -> int:
    """Write a dataset's curves as CSV or Parquet, whole or not at all. Returns their count."""
    write = {".csv": _write_csv, ".parquet": _write_parquet}.get(target.suffix.lower())
    if write is None:
        raise InputError(f"--out {target}: name a .csv or a .parquet file")
    store.refuse_as_output(target)
    with atomic_write(target) as file:
        return write(curves(store, dataset), file)


def _write_csv(batches: Iterator[pl.DataFrame], file: BinaryIO) -> int:
    count = 0
    for batch in batches:
        safe = batch.with_columns(spreadsheet_safe(pl.col("sample_id")))
        safe.write_csv(file, include_header=count == 0)
        count += batch.height
    return count


def _write_parquet(batches: Iterator[pl.DataFrame], file: BinaryIO) -> int:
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
