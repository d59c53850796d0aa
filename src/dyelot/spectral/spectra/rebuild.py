"""Rebuild lost private batches of spectra from the published `spectra` table."""

import uuid
from pathlib import Path

import polars as pl

from dyelot.spectral.spectra.datasets import BATCH_SCHEMA, Datasets, Reduced, drop_replaced_loads
from dyelot.store.damage import Damage
from dyelot.store.layout import safe_file_stem
from dyelot.store.ledger import Run
from dyelot.store.schemas import SCHEMAS, conform, scan_with_schema
from dyelot.store.writer import Writer

_LAB = ["lab_l", "lab_a", "lab_b"]
# Matches the ids that are generated for pixels and for rows that have no name.
_GENERATED_ID = r"^(.*: )?(\d+|line \d+, sample \d+)$"


def rebuild_spectra(writer: Writer, damage: Damage) -> list[str]:
    """Restore lost internal files of spectra from the `spectra` table, and return notes for users.

    If a dataset's part of that table is missing or damaged too, its broken loads are discarded and
    reported as lost. Datasets whose loads are all intact are not changed.
    """
    datasets = Datasets(writer)
    loads = writer.loads("spectra")
    broken_loads = [run for run in loads if not _is_load_intact(writer, datasets, run)]
    notes = []
    for name in dict.fromkeys(str(run.name) for run in broken_loads):
        target = writer.layout.table_file("spectra", safe_file_stem(name))
        table_path = writer.changes.pending_path(target)
        if table_path and writer.layout.relative_name(target) not in damage:
            _rebuild_from_table(
                writer, datasets, [run for run in loads if run.name == name], table_path
            )
            notes.append(
                f"Internal files of the spectra of dataset {name!r} were missing or damaged, and "
                "were rebuilt from the `spectra` table. The dataset's earlier loads can no longer "
                "be undone."
            )
        else:
            notes += [
                _discard_lost_load(writer, datasets, run)
                for run in broken_loads
                if run.name == name
            ]
    return notes


def _is_load_intact(writer: Writer, datasets: Datasets, run: Run) -> bool:
    """Return whether the store still has every file that a load's tables are built from."""
    models_and_batches = datasets.read_load(run)
    if models_and_batches is None:
        return run.stored_rows == 0
    return all(map(writer.changes.pending_path, datasets.required_files(models_and_batches)))


def _discard_lost_load(writer: Writer, datasets: Datasets, run: Run) -> str:
    """Remove a load that cannot be rebuilt, and return a note that asks for it to be reloaded."""
    writer.changes.delete(datasets.load_file(run))
    run.set_stored_rows(0)
    return (
        f"LOST: the spectra of {run.source} (run {run.run_id}) could not be rebuilt. Load them "
        "again with `dyelot spectra`."
    )


def _rebuild_from_table(
    writer: Writer, datasets: Datasets, loads: list[Run], table_path: Path
) -> None:
    """Recreate the files of compressed spectra behind one dataset's loads, from the output table.

    `table_path` is the dataset's file of the `spectra` table. A row there records its load's date
    but not the load itself, so each date's rows go to the newest load of that date that has not
    been replaced. A row with no date is copied to the chosen load of every date. None of the
    dataset's loads can be undone afterwards.
    """
    rows = _with_batch_columns(writer, scan_with_schema(SCHEMAS["spectra"], [table_path]).collect())
    for run in loads:
        writer.changes.delete(datasets.load_file(run))
        run.mark_not_undoable(stored_rows=0)
    for day, run in {run.day: run for run in reversed(drop_replaced_loads(loads))}.items():
        rows_of_day = rows.filter(pl.col("date").fill_null(day) == day)
        run.set_stored_rows(rows_of_day.height)
        _stage_rebuilt_load(writer, datasets, run, rows_of_day)


def _with_batch_columns(writer: Writer, rows: pl.DataFrame) -> pl.DataFrame:
    """Complete rows of the `spectra` table, so that they can be saved as internal batch files.

    The `daylight_` columns (CIELAB under D65) are added. Nulls are filled in the column `named`,
    which says whether the sample id could be a SKU.
    """
    rows = rows.with_row_index()
    could_be_sku = pl.col("item_id").is_not_null() | ~pl.col("sample_id").str.contains(
        _GENERATED_ID
    )
    return rows.with_columns(pl.col("named").fill_null(could_be_sku)).join(
        _recover_daylight_lab(writer, rows.drop_nulls("hex")),
        on="index",
        how="left",
        maintain_order="left",
    )


def _recover_daylight_lab(writer: Writer, rows: pl.DataFrame) -> pl.DataFrame:
    """Return the `index` of each row of the `spectra` table, with its CIELAB colour under D65.

    That table has Lab only under the load's illuminant, but its hex code is always under D65. The
    first of these that applies is used:

    - the row's own Lab, if it converts to the row's hex code
    - the Lab of the row's item in `palettes`, if the item has only one colour, with that hex code
    - the hex code converted to Lab
    """
    from dyelot.colour.spaces import hex_to_lab, lab_to_hex  # loads numba, which is slow

    lab_is_daylight = (
        pl.Series(lab_to_hex(rows.select(_LAB).to_numpy()), dtype=pl.String) == rows["hex"]
    )
    # A colour with a `share` of 1 covers its whole item.
    palettes = writer.changes.read("palettes").filter(share=1).select("item_id", "hex", *_LAB)
    item_lab = rows.select("item_id", "hex").join(
        palettes.collect(), on=["item_id", "hex"], how="left", maintain_order="left"
    )
    hex_lab = pl.DataFrame(hex_to_lab(rows["hex"].to_list()), _LAB, orient="row")
    columns = {
        name.replace("lab", "daylight"): rows[name].zip_with(
            lab_is_daylight, item_lab[name].fill_null(hex_lab[name])
        )
        for name in _LAB
    }
    return rows.select("index", **columns)


def _stage_rebuilt_load(writer: Writer, datasets: Datasets, run: Run, rows: pl.DataFrame) -> None:
    """Add recovered spectra (`rows`) to the transaction, as the spectra that `run` loaded.

    Each model's spectra go into one file. If the file that describes a model is lost too, it is
    restored from the `spectral_models` table.
    """
    if rows.is_empty():  # newer loads measured all of this load's samples again
        return
    changes = writer.changes
    # `position` numbers the spectra within a load, so it repeats if the rows came from several.
    if rows["position"].is_duplicated().any():
        rows = rows.with_columns(position=pl.int_range(pl.len()))
    batches = {}
    for (model_id,), spectra_of_model in rows.group_by("model_id", maintain_order=True):
        key = uuid.uuid4().hex
        conform(BATCH_SCHEMA, spectra_of_model).sink_parquet(
            changes.stage(datasets.batch_file(key))
        )
        batches[model_id] = [key]
        if not changes.pending_path(datasets.model_rows_file(model_id)):
            clusters = changes.read("spectral_models").filter(model_id=model_id)
            clusters.sink_parquet(changes.stage(datasets.model_rows_file(model_id)))
    # `named` is true for a sample id that could be a SKU.
    datasets.stage_load(run, Reduced(batches, named=rows["named"].any()))
