"""Give a dataset's curves back, from the public tables alone."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from dyelot.errors import InputError, suggestion
from dyelot.spectra.codebook import Codes, decode
from dyelot.spectra.rows import codebook_of
from dyelot.store.snapshot import Store
from dyelot.tables.export import spreadsheet_safe

_VALUES = 1 << 22  # decoded at once


def curves(store: Store, dataset: str) -> Iterator[pl.DataFrame]:
    """Yield `sample_id` and a column a wavelength, in input order. Unmeasured bands are null."""
    rows = store.spectra.filter(dataset=dataset).select(
        "sample_id", "model_id", "cluster", "coefficients"
    )
    ids = rows.select(pl.col("model_id").unique()).collect()["model_id"]
    if ids.is_empty():
        known = (
            store.spectra.select(pl.col("dataset").unique().sort()).collect()["dataset"].to_list()
        )
        hint = suggestion(dataset, known) if known else "The store has no spectra."
        raise InputError(f"there is no dataset {dataset!r}. {hint}")
    books = {
        name: codebook_of(store.spectral_models.filter(model_id=name).collect()) for name in ids
    }
    grid = np.unique(np.concatenate([book.wavelengths for book in books.values()]))
    names = [f"{wavelength:.10g}" for wavelength in grid]
    for batch in rows.collect_batches(chunk_size=max(_VALUES // len(grid), 1)):
        values = np.full((batch.height, len(grid)), np.nan, np.float32)
        for (name,), part in batch.with_row_index().group_by("model_id"):
            book = books[name]
            padded = [
                pl.col("coefficients").list.get(j, null_on_oob=True).alias(str(j))
                for j in range(book.components)
            ]
            codes = Codes(
                part["cluster"].to_numpy(), part.select(padded).fill_null(0).to_numpy(order="c")
            )
            values[np.ix_(part["index"].to_numpy(), np.searchsorted(grid, book.wavelengths))] = (
                decode(book, codes)
            )
        yield batch.select("sample_id").hstack(
            pl.from_numpy(values, names, orient="row").fill_nan(None)
        )


def reconstruct(store: Store, dataset: str, target: Path) -> int:
    """Write a dataset's curves as CSV or Parquet, whole or not at all. Returns their count."""
    suffix, count = target.suffix.lower(), 0
    if suffix not in (".csv", ".parquet"):
        raise InputError(f"--out {target}: name a .csv or a .parquet file")
    if any(target.resolve().is_relative_to((store.path / name).resolve()) for name in store.tables):
        raise InputError(f"--out {target} is inside one of the store's tables, and would break it")
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".dyelot-") as folder:
        with (scratch := Path(folder, "curves")).open("wb") as file:
            parquet = None
            for batch in curves(store, dataset):
                if suffix == ".csv":
                    safe = batch.with_columns(spreadsheet_safe(pl.col("sample_id")))
                    safe.write_csv(file, include_header=not count)
                else:
                    table = batch.to_arrow()
                    parquet = parquet or pq.ParquetWriter(file, table.schema, use_dictionary=False)
                    parquet.write_table(table)
                count += batch.height
            if parquet:
                parquet.close()
        os.replace(scratch, target)
    return count
