"""Deduplicate the lab's records, and choose the standard that each batch is compared with.

A record is one measurement of a standard or a batch, as read from one file. The result depends on
the dates of the loads, and never on the order in which they ran.
"""

import polars as pl

from dyelot.spectral.lab.conditions import CONDITIONS, EXCLUDED, describe_condition_mismatches
from dyelot.store.shards import differs_from_previous_row

RECORD_KEY = ["standard", "batch", "measured", "curve_id"]
"""The columns that identify a record. Records that agree in all of them are duplicates."""
_CORRECTABLE_COLUMNS = [*CONDITIONS, "excluded_curve_id"]  # a later load may change these
_TIE_BREAKERS = [*_CORRECTABLE_COLUMNS, "file", "line"]
# These two texts are stored in `batches.cause`.
_CAUSE_UNKNOWN_STANDARD = "no standard of this name has been loaded"
_CAUSE_AMBIGUOUS_STANDARD = (
    "loads of one date give this standard different curves. Load the right one again with a later "
    "--date"
)


def distinct_standards(records: pl.DataFrame) -> pl.DataFrame:
    """Return each distinct measurement of a colour standard, and mark the current one `in_force`.

    `records` has a row for each standard or batch in each loaded file. Its `date` is the date given
    to the load (`--date`), and `measured` is the time of measurement.

    - Of duplicate measurements, the one with the latest `date` is kept. Its `file` and `line` say
      where it was first seen.
    - A standard's current measurement is the one with the latest `date`.
    - If a standard has different curves on that date, none of its measurements is current.
    """
    rows = records.filter(pl.col("batch").is_null()).sort("date", "file", "line", nulls_last=True)
    rows = rows.with_columns(pl.col("file", "line").first().over(RECORD_KEY))
    latest_first = rows.sort(
        "standard",
        -pl.col("date").cast(pl.Int32),
        "measured",
        "curve_id",
        *_TIE_BREAKERS,
        nulls_last=True,
    )
    rows = latest_first.unique(RECORD_KEY, keep="first", maintain_order=True)
    curves_on_latest_date = (
        pl.col("curve_id").filter(pl.col("date") == pl.col("date").max()).n_unique()
    )
    is_unambiguous = curves_on_latest_date.over("standard") == 1
    return rows.with_columns(in_force=pl.col("standard").is_first_distinct() & is_unambiguous)


def pair_batches(records: pl.DataFrame, standards: pl.DataFrame) -> pl.DataFrame:
    """Deduplicate the measurements of dye batches, and attach the standard to judge each against.

    `records` has a row for each standard or batch in each loaded file. Its `date` is the date given
    to the load (`--date`), and a measurement that was loaded more than once keeps the earliest. The
    added column `measurement` numbers the different measurements of one batch from 1.
    """
    rows = records.drop_nulls("batch").sort(*RECORD_KEY, "date", *_TIE_BREAKERS, nulls_last=True)
    # `record` numbers the distinct measurements, so duplicates share a number.
    rows = rows.with_columns(record=differs_from_previous_row(*RECORD_KEY).cum_sum())
    batches = rows.filter(differs_from_previous_row("record"))
    if batches.height < rows.height:
        # The latest load decides a duplicate's measurement conditions and its `above_id` (the curve
        # id of the standard above it in the file).
        batches = batches.drop("above_id", *_CORRECTABLE_COLUMNS)
        for latest in (_latest_standard_in_file(rows), _latest_conditions(rows)):
            batches = batches.join(latest, on="record", how="left", maintain_order="left")
    else:
        batches = batches.with_columns(is_ambiguous=False)
    first_record_of_batch = (
        pl.when(differs_from_previous_row("standard", "batch")).then("record").forward_fill()
    )
    batches = batches.with_columns(measurement=pl.col("record") - first_record_of_batch + 1)
    return _choose_comparable_curves(_with_standards(batches, standards))


def _latest_standard_in_file(rows: pl.DataFrame) -> pl.DataFrame:
    """For batches that were loaded from several files, choose which file's standard applies.

    A file may list a standard above its batches, and `above_id` is that standard's curve id. Of the
    files that do, the one loaded with the latest `--date` wins. The result has a row for each
    `record` (one measurement of a batch). `is_ambiguous` is true if files tie on that date but give
    the standard different curves.
    """
    latest = rows.drop_nulls("above_id").filter(
        pl.col("date") == pl.col("date").max().over("record")
    )
    above_id = pl.col("above_id")
    return latest.group_by("record").agg(
        above_id.min(), is_ambiguous=above_id.min() != above_id.max()
    )


def _latest_conditions(rows: pl.DataFrame) -> pl.DataFrame:
    """Return each batch's measurement conditions, such as the aperture, as most recently stated.

    Each condition comes from the load with the latest `--date` that states it. So a user can
    correct a condition by loading the batch again with a later `--date`. The result has a row for
    each `record` (one measurement of a batch).
    """
    latest_first = rows.sort("date", descending=True, maintain_order=True)
    return latest_first.group_by("record").agg(pl.col(_CORRECTABLE_COLUMNS).drop_nulls().first())


def _with_standards(batches: pl.DataFrame, standards: pl.DataFrame) -> pl.DataFrame:
    """Add to each dye batch the id of its standard's reflectance curve, as `standard_curve_id`.

    - A batch takes the standard that precedes it in its file (`above_id`), if there is one.
    - Otherwise it takes the current (`in_force`) measurement of the standard that it names.
    - The id is null if the standard was never loaded, or if loads with the same date give it
      different curves.

    The standard's measurement conditions are added too, in columns such as `aperture_standard`.
    """
    by_name = standards.group_by("standard").agg(
        in_force_id=pl.col("curve_id").filter("in_force").first(), is_standard_loaded=True
    )
    batches = batches.join(by_name, on="standard", how="left", maintain_order="left")
    chosen_id = pl.when(~pl.col("is_ambiguous").fill_null(False)).then(
        pl.coalesce("above_id", "in_force_id")
    )
    batches = batches.with_columns(standard_curve_id=chosen_id)
    conditions_by_curve = standards.unique(["standard", "curve_id"], keep="first").select(
        "standard", *CONDITIONS, "excluded_curve_id", standard_curve_id="curve_id"
    )
    on = ["standard", "standard_curve_id"]
    return batches.join(
        conditions_by_curve, on=on, how="left", suffix="_standard", maintain_order="left"
    )


def _choose_comparable_curves(batches: pl.DataFrame) -> pl.DataFrame:
    """Choose which curve of each batch to compare with which curve of its standard.

    A batch or a standard may have a second curve, measured with the specular component excluded
    (SCE). If one of the two was measured only as SCE, the other's second curve is used, so that
    like is compared with like. These columns are set:

    - `compared_curve_id` and `standard_curve_id`: the chosen curves of the batch and the standard.
    - `cause`: why the two cannot be compared, or null if they can.
    - `standard_from`: "file" if the standard came from the batch's own file, or "date" if it came
      from the load with the latest `--date`.
    """
    batch_sce_id = pl.when(specular_standard=EXCLUDED).then("excluded_curve_id")
    standard_sce_id = pl.when(specular=EXCLUDED).then("excluded_curve_id_standard")
    uses_second_curve = pl.coalesce(batch_sce_id, standard_sce_id).is_not_null()
    batches = batches.with_columns(
        compared_curve_id=pl.coalesce(batch_sce_id, "curve_id"),
        standard_curve_id=pl.coalesce(standard_sce_id, "standard_curve_id"),
        specular_standard=pl.when(~uses_second_curve).then("specular_standard"),
    )
    has_no_standard = pl.col("standard_curve_id").is_null()
    why_no_standard = (
        pl.when("is_standard_loaded")
        .then(pl.lit(_CAUSE_AMBIGUOUS_STANDARD))
        .otherwise(pl.lit(_CAUSE_UNKNOWN_STANDARD))
    )
    return batches.with_columns(
        cause=pl.when(has_no_standard)
        .then(why_no_standard)
        .otherwise(describe_condition_mismatches()),
        standard_from=pl.when(~has_no_standard).then(
            pl.when(pl.col("above_id").is_null()).then(pl.lit("date")).otherwise(pl.lit("file"))
        ),
    )
