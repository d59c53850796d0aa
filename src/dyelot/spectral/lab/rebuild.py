"""Repair a damaged store: restore the lab's private logs from its published tables."""

import polars as pl

from dyelot.spectral.lab.record_log import CURVES, RECORDS, active_records, has_all_records
from dyelot.spectral.lab.repeats import REPEATS
from dyelot.store.damage import Damage
from dyelot.store.schemas import conform
from dyelot.store.writer import Writer

_SOURCE_TABLES = ("standards", "batches", "curves")


def rebuild_lab(writer: Writer, damage: Damage) -> list[str]:
    """Repair the store's internal logs of colour standards, dye batches and their curves.

    `damage` is keyed by the paths of the damaged files. Returns notes for the repair's summary.

    Lost rows are restored from the tables that users read, which do not say which load a row came
    from. So restored rows keep their dates but are assigned to the last load, and none of the loads
    can be undone afterwards.
    """
    changes, loads = writer.changes, writer.loads("qc")
    if not loads:
        return []
    curves = pl.concat([CURVES.scan(changes), changes.read("curves")]).unique("curve_id").collect()
    CURVES.replace(changes, curves)
    curve_ids = curves["curve_id"].implode()
    # A measurement may have a second curve, taken with the specular component excluded.
    excluded_id = pl.col("excluded_curve_id")
    has_curves = pl.col("curve_id").is_in(curve_ids) & (
        excluded_id.is_null() | excluded_id.is_in(curve_ids)
    )
    records = active_records(writer)
    if has_all_records(writer) and records.select(has_curves.all()).item():
        return []
    restored = _records_from_tables(writer).with_columns(run=loads[-1].number)
    records = pl.concat([records, conform(RECORDS.schema, restored).collect()]).filter(has_curves)
    for run in loads:
        run.mark_not_undoable(stored_rows=records.filter(run=run.number).height)
    standard_ids = records.filter(pl.col("batch").is_null())["curve_id"].implode()
    # `above_id` links a batch to the standard above it in its file. Clear links to lost standards.
    valid_above_id = pl.when(pl.col("above_id").is_in(standard_ids)).then("above_id")
    RECORDS.replace(changes, records.with_columns(above_id=valid_above_id, number=None))
    REPEATS.replace(changes, REPEATS.scan(changes).clear())
    if any(name.partition("/")[0] in _SOURCE_TABLES for name in damage):
        return [
            "LOST: some colour standards and dye batches may be missing, because the store's "
            "tables of them and its internal copy were both damaged. Load their files again with "
            "`dyelot qc`."
        ]
    return [
        "The store's internal copy of the colour standards and dye batches was damaged, and was "
        "rebuilt from the store's tables. Earlier `qc` loads can no longer be undone."
    ]


def _records_from_tables(writer: Writer) -> pl.LazyFrame:
    """Convert the tables `standards` and `batches` back into the internal log of measurements.

    The tables lack the log's `above_id`: the `curve_id` of the standard above a batch in its file.
    It is recovered for each batch whose standard came from its own file (`standard_from` is
    "file").
    """
    standards = writer.changes.read("standards")
    # A batch may have been compared with a standard's second, specular-excluded curve. Map the id
    # of that curve back to the standard's own `curve_id`.
    main_curves = standards.select(standard_curve_id="excluded_curve_id", main_curve_id="curve_id")
    batches = writer.changes.read("batches").join(
        main_curves.unique("standard_curve_id"), on="standard_curve_id", how="left"
    )
    above_id = pl.when(standard_from="file").then(pl.coalesce("main_curve_id", "standard_curve_id"))
    tables = (standards, batches.with_columns(above_id=above_id))
    return pl.concat(conform(RECORDS.schema, table, pad=True) for table in tables)
