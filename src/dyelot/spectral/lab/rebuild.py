"""Repair a damaged store: restore the lab's private logs from its published tables."""

import polars as pl

from dyelot.spectral.lab.record_log import CURVES, RECORDS, active_records
from dyelot.store.damage import Damage
from dyelot.store.schemas import conform
from dyelot.store.writer import Writer

_SOURCE_TABLES = ("standards", "batches", "curves")


def rebuild_lab(writer: Writer, damage: Damage) -> list[str]:
    """Repair the store's internal logs of colour standards, dye batches and their curves.

    Lost rows are restored from the tables that users read. Returns notes for the repair's summary.
    The tables do not say which load a row came from. So restored rows are assigned to the last
    load, each with its original date, and none of the loads can be undone afterwards.
    """
    changes, loads = writer.changes, writer.loads("qc")
    if not loads:
        return []
    curves = pl.concat([CURVES.scan(changes), changes.read("curves")]).unique("curve_id").collect()
    CURVES.replace(changes, curves)
    curve_ids = curves["curve_id"].implode()
    excluded_id = pl.col("excluded_curve_id")
    has_curves = pl.col("curve_id").is_in(curve_ids) & (
        excluded_id.is_null() | excluded_id.is_in(curve_ids)
    )
    records = active_records(writer).filter(has_curves).collect()
    is_log_complete = records.height == sum(run.stored_rows for run in loads)
    if not is_log_complete:
        restored = (
            _records_from_tables(writer).filter(has_curves).with_columns(run=loads[-1].number)
        )
        records = pl.concat([records, conform(RECORDS.schema, restored).collect()])
        for run in loads:
            run.mark_not_undoable(stored_rows=records.filter(run=run.number).height)
    standard_ids = records.filter(pl.col("batch").is_null())["curve_id"].implode()
    valid_above_id = pl.when(pl.col("above_id").is_in(standard_ids)).then("above_id")
    RECORDS.replace(changes, records.with_columns(above_id=valid_above_id))
    if is_log_complete:
        return []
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

    A batch may have been compared with its standard's second curve, which has the specular
    component excluded. The log's `above_id` (the standard above the batch in its file) is then set
    to that standard's main curve.
    """
    standards = writer.changes.read("standards")
    main_curves = standards.select(standard_curve_id="excluded_curve_id", main_curve_id="curve_id")
    batches = writer.changes.read("batches").join(
        main_curves.unique("standard_curve_id"), on="standard_curve_id", how="left"
    )
    above_id = pl.when(standard_from="file").then(pl.coalesce("main_curve_id", "standard_curve_id"))
    tables = (standards, batches.with_columns(above_id=above_id))
    return pl.concat(conform(RECORDS.schema, table, pad=True) for table in tables)
