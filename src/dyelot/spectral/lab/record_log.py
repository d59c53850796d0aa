"""Every record that a load has read, and the tables that they come to."""

from typing import NamedTuple

import polars as pl

from dyelot.colour.spaces import lab_to_hex, xyz_to_lab
from dyelot.spectral.lab.conditions import CONDITIONS
from dyelot.spectral.lab.curves import Curves
from dyelot.spectral.lab.judge import Comparison, judge
from dyelot.spectral.lab.pairing import paired_batches, standards_of
from dyelot.spectral.lab.tolerance import Tolerance, in_force
from dyelot.spectral.spectra.names import with_names
from dyelot.store.ledger import Run
from dyelot.store.log import Log
from dyelot.store.schemas import SCHEMAS, conform
from dyelot.store.transaction import Transaction
from dyelot.store.writer import Writer

CURVES = Log("qc/curves", SCHEMAS["curves"], quick=True)
"""Each curve once, however many files had it."""
RECORDS = Log(
    "qc/records",
    {
        "run": pl.Int32(),
        "date": pl.Date(),
        "standard": pl.String(),
        "batch": pl.String(),  # null for a standard
        "measured": pl.Datetime("us"),
        **dict.fromkeys(CONDITIONS, pl.String()),
        "curve_id": pl.Int64(),
        "excluded_curve_id": pl.Int64(),
        "above_id": pl.Int64(),  # the curve of the standard of its name nearest above it
        "file": pl.String(),
        "line": pl.Int64(),
    },
    quick=True,
)
"""A row for each standard and batch of each file."""


class Results(NamedTuple):
    """The lab's tables."""

    standards: pl.DataFrame
    comparison: Comparison
    curves: pl.DataFrame
    tolerance: Tolerance


def add_records(writer: Writer, run: Run, records: pl.DataFrame, curves: pl.DataFrame) -> None:
    """Stage a load's records, and those of its curves that are new."""
    changes = writer.changes
    known = CURVES.scan(changes).select("curve_id").collect()["curve_id"]
    ids = pl.col("curve_id")
    new = curves.filter(ids.is_first_distinct(), ~ids.is_in(known.implode()))
    if new.height:
        CURVES.add(changes, new)
    RECORDS.add(changes, records.with_columns(run=run.number))
    for log in (CURVES, RECORDS):
        log.compact(changes)


def standing_records(writer: Writer) -> pl.LazyFrame:
    """Return the records of the loads that count."""
    counting = [run.number for run in writer.loads("qc")]
    return RECORDS.scan(writer.changes).filter(pl.col("run").is_in(counting))


def judge_store(writer: Writer) -> Results:
    """Judge every batch afresh."""
    changes = writer.changes
    records = standing_records(writer).collect()
    used = pl.concat([records["curve_id"], records["excluded_curve_id"].drop_nulls()])
    rows = CURVES.scan(changes).filter(pl.col("curve_id").is_in(used.implode())).collect()
    rows = rows.sort("curve_id")
    standards, tolerance = standards_of(records), in_force(writer.loads("qc"))
    comparison = judge(paired_batches(records, standards), Curves(rows), tolerance)
    return Results(_with_colours(standards, rows), comparison, rows, tolerance)


def publish_results(changes: Transaction, results: Results) -> None:
    """Stage the tables."""
    changes.publish("curves", results.curves)
    changes.publish("standards", results.standards)
    changes.publish("batches", results.comparison.batches)
    changes.publish("batch_differences", results.comparison.differences)


def _with_colours(standards: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Add each standard's colour as items have theirs: under D65 at 2°."""
    curves = Curves(rows.join(standards, on="curve_id", how="semi", maintain_order="left"))
    lab = xyz_to_lab(curves.xyz("D65", 2)[curves.places(standards["curve_id"])], white=1)
    for light in ("lab", "daylight"):
        names = [f"{light}_{axis}" for axis in "lab"]
        standards = standards.hstack(pl.from_numpy(lab.round(4), names, orient="row"))
    standards = standards.with_columns(hex=pl.Series(lab_to_hex(lab), dtype=pl.String))
    return conform(SCHEMAS["standards"], with_names(standards.lazy())).collect()
