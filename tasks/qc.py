"""The tasks of the quality-control flow."""

import logging
from collections.abc import Sequence

import polars as pl

from dyelot.feedback.summary import pluralise
from dyelot.io.remote.source_files import SourceFile
from dyelot.pipeline.loads.kind import Load
from dyelot.pipeline.loads.qc import no_lab_files_error
from dyelot.pipeline.loads.step_result import StepResult
from dyelot.settings import QcSettings
from dyelot.spectral.lab.pairing import RECORD_KEY
from dyelot.spectral.lab.read import LabFile, read_lab_files
from dyelot.spectral.lab.record_log import active_records, add_records
from dyelot.spectral.lab.tolerance import explicit_tolerance_options
from dyelot.tasks.files import read_each
from dyelot.tasks.step import step

_log = logging.getLogger(__name__)


@step("read-measurements")
def read_measurements(
    load: Load, files: Sequence[SourceFile], options: QcSettings
) -> StepResult[list[LabFile]]:
    """Parse the colour standards and dye batches in each file. Raises if any file is damaged."""
    by_source = read_each(files, lambda file: read_lab_files(file, options))
    parsed = [lab_file for lab_files in by_source for lab_file in lab_files]
    records = pluralise(sum(file.records.height for file in parsed), "measurement")
    _log.info("Read %s from %s.", records, pluralise(len(parsed), "file"))
    return load.wrap_result(parsed)


@step("record-measurements")
def record_measurements(
    load: Load, measurements: StepResult[list[LabFile]], options: QcSettings
) -> Load:
    """Save a lab's measurements and its pass/fail tolerance in the store, and return the load.

    The run counts new measurements as `computed`, and the rest as `reused`. A load with no files
    only saves the tolerance. The dye batches already in the store are then checked against it.
    """
    run, files = load.run, measurements.value
    stored_keys = active_records(load.writer).select(RECORD_KEY)
    run.settings = explicit_tolerance_options(options)
    if not files:
        if stored_keys.is_empty():
            raise no_lab_files_error()
        return load
    records = pl.concat(file.records for file in files).with_columns(date=run.day)
    add_records(load.writer, run, records, pl.concat(file.curves for file in files))
    run.computed = (
        records.select(RECORD_KEY)
        .join(stored_keys, RECORD_KEY, "anti", nulls_equal=True)
        .n_unique()
    )
    run.reused = records.height - run.computed
    load.add_read_summaries([file.reading for file in files])
    load.facts["Read"] = f"{pluralise(records.height, 'record')}, of which {run.computed:,} new"
    return load
