"""Make up for lost records and curves from the lab's tables."""

import polars as pl

from dyelot.spectral.lab.record_log import CURVES, RECORDS, standing_records
from dyelot.store.damage import Damage
from dyelot.store.schemas import conform
from dyelot.store.writer import Writer

_TABLES = ("standards", "batches", "curves")


def rebuild_lab(writer: Writer, damage: Damage) -> list[str]:
    """The tables' records become the last load's, each under its own date."""
    changes, loads = writer.changes, writer.loads("qc")
    if not loads:
        return []
    curves = pl.concat([CURVES.scan(changes), changes.read("curves")]).unique("curve_id").collect()
    CURVES.replace(changes, curves)
    known = curves["curve_id"].implode()
    excluded = pl.col("excluded_curve_id")
    has_curves = pl.col("curve_id").is_in(known) & (excluded.is_null() | excluded.is_in(known))
    records = standing_records(writer).filter(has_curves).collect()
    is_whole = records.height == sum(run.stored_rows for run in loads)
    if not is_whole:
        published = _published(writer).filter(has_curves).with_columns(run=loads[-1].number)
        records = pl.concat([records, conform(RECORDS.schema, published).collect()])
        for run in loads:
            run.mark_not_undoable(stored_rows=records.filter(run=run.number).height)
    of_standards = records.filter(pl.col("batch").is_null())["curve_id"].implode()
    above = pl.when(pl.col("above_id").is_in(of_standards)).then("above_id")
    RECORDS.replace(changes, records.with_columns(above_id=above))
    if is_whole:
        return []
    if any(name.partition("/")[0] in _TABLES for name in damage):
        return ["LOST: perhaps some standards and batches. Load their files again."]
    return ["The standards and batches were rebuilt from the tables."]


def _published(writer: Writer) -> pl.LazyFrame:
    standards = writer.changes.read("standards")
    twins = standards.select(standard_curve_id="excluded_curve_id", included="curve_id")
    batches = writer.changes.read("batches").join(
        twins.unique("standard_curve_id"), on="standard_curve_id", how="left"
    )
    above = pl.when(standard_from="file").then(pl.coalesce("included", "standard_curve_id"))
    parts = (standards, batches.with_columns(above_id=above))
    return pl.concat(conform(RECORDS.schema, part, pad=True) for part in parts)
