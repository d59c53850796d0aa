"""The private logs of all the records and curves that `qc` has read, and the tables made from them.

A record is one measurement of a standard or a batch, as read from one file.
"""

from typing import NamedTuple

import polars as pl

from dyelot.colour.spaces import lab_to_hex, xyz_to_lab
from dyelot.spectral.lab.conditions import CONDITIONS
from dyelot.spectral.lab.curves import Curves
from dyelot.spectral.lab.judge import Comparison, judge_batches
from dyelot.spectral.lab.pairing import distinct_standards, pair_batches
from dyelot.spectral.lab.repeats import REPEATS, repeated_records, split_repeats
from dyelot.spectral.lab.tolerance import Tolerance, tolerance_in_force
from dyelot.spectral.spectra.colour_names import with_colour_names
from dyelot.store.ledger import Run
from dyelot.store.log import Log
from dyelot.store.schemas import SCHEMAS, conform
from dyelot.store.transaction import Transaction
from dyelot.store.writer import Writer

CURVES = Log("qc/curves", SCHEMAS["curves"], fast_compression=True)
"""One row for each distinct reflectance curve, however many files contained it."""
RECORDS = Log(
    "qc/records",
    {
        "run": pl.Int32(),
        "date": pl.Date(),  # of the load
        "standard": pl.String(),
        "batch": pl.String(),  # null for a standard
        "measured": pl.Datetime("us"),
        **dict.fromkeys(CONDITIONS, pl.String()),
        "curve_id": pl.Int64(),
        # The sample's second curve, with the specular component excluded, if it has one.
        "excluded_curve_id": pl.Int64(),
        # For a batch, the curve of the nearest standard above it in the file with the right name.
        "above_id": pl.Int64(),
        "file": pl.String(),
        "line": pl.Int64(),
        "number": pl.Int64(),  # counted from 0, and null if the record cannot be repeated
    },
    fast_compression=True,
)
"""One row for each standard and each batch that was loaded, unless it is among `REPEATS`."""


class LabResults(NamedTuple):
    """The contents of the lab's four tables, and the tolerance that the batches were judged by."""

    standards: pl.DataFrame
    comparison: Comparison
    """The tables `batches` and `batch_differences`."""
    curves: pl.DataFrame
    tolerance: Tolerance


def add_records(writer: Writer, run: Run, records: pl.DataFrame, curves: pl.DataFrame) -> None:
    """Append a load's standards and batches (`records`) to the store's internal log of them.

    Any of their reflectance curves that are not stored yet go to the log of curves.
    """
    changes = writer.changes
    stored_ids = CURVES.scan(changes).select("curve_id").collect()["curve_id"]
    ids = pl.col("curve_id")
    new_curves = curves.filter(ids.is_first_distinct(), ~ids.is_in(stored_ids.implode()))
    if new_curves.height:
        CURVES.add(changes, new_curves)
    stored = RECORDS.scan(changes)
    new_records, repeats = split_repeats(records, stored.filter(_is_active(writer)))
    if new_records.height:
        first_number = stored.select(pl.col("number").count()).collect().item()
        numbers = pl.int_range(pl.len()) + first_number
        RECORDS.add(changes, new_records.with_columns(run=run.number, number=numbers))
    if repeats.height:
        REPEATS.add(changes, repeats.with_columns(run=run.number))
    for log in (CURVES, RECORDS, REPEATS):
        log.compact(changes)


def _is_active(writer: Writer) -> pl.Expr:
    """Return whether a row's load is in effect: it is completed or running, and not undone."""
    return pl.col("run").is_in([run.number for run in writer.loads("qc")])


def active_records(writer: Writer, run: Run | None = None) -> pl.DataFrame:
    """Return the standards and batches that one `run`, or all the loads in effect, have read."""
    is_wanted = pl.col("run") == run.number if run else _is_active(writer)
    stored, ranges = RECORDS.scan(writer.changes), REPEATS.scan(writer.changes).filter(is_wanted)
    own, repeats = pl.collect_all([stored.filter(is_wanted), ranges])
    if repeats.is_empty():
        return own
    return pl.concat([own, repeated_records(stored.collect(), repeats)])


def has_all_records(writer: Writer) -> bool:
    """Return whether the logs still hold every record of the loads in effect."""
    stored = RECORDS.scan(writer.changes).select("run", "number").collect()
    ranges = REPEATS.scan(writer.changes).filter(_is_active(writer)).collect()
    numbers = pl.concat([stored["number"], ranges["last"]])
    count = stored.filter(_is_active(writer)).height + ranges["records"].sum()
    has_gap = (numbers >= stored["number"].count()).any()
    return not has_gap and count == sum(run.stored_rows for run in writer.loads("qc"))


def judge_store(writer: Writer) -> LabResults:
    """Pass or fail every stored dye batch again by the current tolerance, and return the tables."""
    changes = writer.changes
    records = active_records(writer)
    used_ids = pl.concat([records["curve_id"], records["excluded_curve_id"].drop_nulls()])
    curves = CURVES.scan(changes).filter(pl.col("curve_id").is_in(used_ids.implode())).collect()
    curves = curves.sort("curve_id")
    standards, tolerance = distinct_standards(records), tolerance_in_force(writer.loads("qc"))
    comparison = judge_batches(pair_batches(records, standards), Curves(curves), tolerance)
    return LabResults(_with_colours(standards, curves), comparison, curves, tolerance)


def publish_results(changes: Transaction, results: LabResults) -> None:
    """Write the lab's four tables in a transaction. They replace the old ones when it commits."""
    changes.publish("curves", results.curves)
    changes.publish("standards", results.standards)
    changes.publish("batches", results.comparison.batches)
    changes.publish("batch_differences", results.comparison.differences)


def _with_colours(standards: pl.DataFrame, all_curves: pl.DataFrame) -> pl.DataFrame:
    """Add each standard's Lab values, hex code and colour names, as the table `standards` needs.

    Lab is always under D65 and the 2° observer, like the colours of catalogue items. The
    tolerance's illuminants and observer do not affect it.
    """
    curves = Curves(all_curves.join(standards, on="curve_id", how="semi", maintain_order="left"))
    lab = xyz_to_lab(curves.xyz("D65", 2)[curves.row_indices(standards["curve_id"])], white=1)
    for prefix in ("lab", "daylight"):
        columns = [f"{prefix}_{axis}" for axis in "lab"]
        standards = standards.hstack(pl.from_numpy(lab.round(4), columns, orient="row"))
    standards = standards.with_columns(hex=pl.Series(lab_to_hex(lab), dtype=pl.String))
    return conform(SCHEMAS["standards"], with_colour_names(standards.lazy())).collect()
