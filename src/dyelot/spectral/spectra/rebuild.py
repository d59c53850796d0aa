"""Make up for lost batches of spectra from the `spectra` table."""

import uuid
from pathlib import Path

import polars as pl

from dyelot.spectral.spectra.datasets import BATCH, Datasets, Reduced, not_replaced
from dyelot.store.damage import Damage
from dyelot.store.layout import safe_file_stem
from dyelot.store.ledger import Run
from dyelot.store.schemas import SCHEMAS, conform, scan_with_schema
from dyelot.store.writer import Writer

_LAB = ["lab_l", "lab_a", "lab_b"]
_NUMBERED = r"^(.*: )?(\d+|line \d+, sample \d+)$"  # the id of a pixel or of an unnamed row


def rebuild_spectra(writer: Writer, damage: Damage) -> list[str]:
    """Leave alone the datasets that have all their loads."""
    datasets = Datasets(writer)
    loads = writer.loads("spectra")
    broken = [run for run in loads if not _is_whole(writer, datasets, run)]
    notes = []
    for name in dict.fromkeys(str(run.name) for run in broken):
        target = writer.layout.table_file("spectra", safe_file_stem(name))
        table = writer.changes.pending(target)
        if table and writer.layout.relative_name(target) not in damage:
            _from_table(writer, datasets, [run for run in loads if run.name == name], table)
            notes.append(f"The spectra of dataset {name!r} were rebuilt from the table.")
        else:
            notes += [_give_up(writer, datasets, run) for run in broken if run.name == name]
    return notes


def _is_whole(writer: Writer, datasets: Datasets, run: Run) -> bool:
    reduced = datasets.recorded(run)
    if reduced is None:
        return run.stored_rows == 0
    return all(map(writer.changes.pending, datasets.files_of(reduced)))


def _give_up(writer: Writer, datasets: Datasets, run: Run) -> str:
    writer.changes.delete(datasets.load_file(run))
    run.set_stored_rows(0)
    return f"LOST: the spectra of {run.source} (run {run.run_id}). Load them again."


def _from_table(writer: Writer, datasets: Datasets, loads: list[Run], table: Path) -> None:
    """Give each date's rows to one load of that date. Rows with no date go to every load."""
    rows = _as_batch(writer, scan_with_schema(SCHEMAS["spectra"], [table]).collect())
    for run in loads:
        writer.changes.delete(datasets.load_file(run))
        run.mark_not_undoable(stored_rows=0)
    for day, run in {run.day: run for run in reversed(not_replaced(loads))}.items():
        own = rows.filter(pl.col("date").fill_null(day) == day)
        run.set_stored_rows(own.height)
        _record(writer, datasets, run, own)


def _as_batch(writer: Writer, rows: pl.DataFrame) -> pl.DataFrame:
    """Add each spectrum's colour in daylight, and fill in `named` where it is null."""
    rows = rows.with_row_index()
    could_be_sku = pl.col("item_id").is_not_null() | ~pl.col("sample_id").str.contains(_NUMBERED)
    return rows.with_columns(pl.col("named").fill_null(could_be_sku)).join(
        _daylight(writer, rows.drop_nulls("hex")), on="index", how="left", maintain_order="left"
    )


def _daylight(writer: Writer, rows: pl.DataFrame) -> pl.DataFrame:
    """Take the table's Lab if it fits the hex code, else the item's, else the code's own."""
    from dyelot.colour.spaces import hex_to_lab, lab_to_hex  # numba

    in_daylight = (
        pl.Series(lab_to_hex(rows.select(_LAB).to_numpy()), dtype=pl.String) == rows["hex"]
    )
    palettes = writer.changes.read("palettes").filter(share=1).select("item_id", "hex", *_LAB)
    of_items = rows.select("item_id", "hex").join(
        palettes.collect(), on=["item_id", "hex"], how="left", maintain_order="left"
    )
    of_codes = pl.DataFrame(hex_to_lab(rows["hex"].to_list()), _LAB, orient="row")
    columns = {
        name.replace("lab", "daylight"): rows[name].zip_with(
            in_daylight, of_items[name].fill_null(of_codes[name])
        )
        for name in _LAB
    }
    return rows.select("index", **columns)


def _record(writer: Writer, datasets: Datasets, run: Run, rows: pl.DataFrame) -> None:
    if rows.is_empty():  # newer loads had all its samples
        return
    changes = writer.changes
    if rows["position"].is_duplicated().any():
        rows = rows.with_columns(position=pl.int_range(pl.len()))
    batches = {}
    for (model_id,), own in rows.group_by("model_id", maintain_order=True):
        key = uuid.uuid4().hex
        conform(BATCH, own).sink_parquet(changes.stage(datasets.batch_file(key)))
        batches[model_id] = [key]
        if not changes.pending(datasets.model_rows(model_id)):
            clusters = changes.read("spectral_models").filter(model_id=model_id)
            clusters.sink_parquet(changes.stage(datasets.model_rows(model_id)))
    datasets.record(run, Reduced(batches, named=rows["named"].any()))
