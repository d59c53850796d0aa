"""The backfill flow: load a job's dated exports for a range of past dates."""

from dyelot.arguments import DateLike, PathLike, as_date
from dyelot.errors import DyelotError, InputError
from dyelot.feedback.summary import Summary
from dyelot.flows.decorator import flow, flow_of, steps_of
from dyelot.flows.publishing import update_mirror
from dyelot.photos.palettes.workers import photo_workers
from dyelot.pipeline.jobs.backfill import FailedExport, open_backfill
from dyelot.pipeline.jobs.dated_exports import DatedExport, describe_exports, is_dated, job_kinds
from dyelot.pipeline.jobs.lock import job_lock
from dyelot.pipeline.jobs.outcomes import group_by_error
from dyelot.retail.sales.totals import has_sales
from dyelot.settings import Settings, as_settings
from dyelot.store.writer import Writer, open_writer
from dyelot.tasks.jobs import find_exports
from dyelot.tasks.publish import build_tables, publish_tables

_MAX_FAILURES_SHOWN = 20


@flow("backfill")
def backfill_flow(
    config: PathLike | None = None,
    *,
    first: DateLike,
    last: DateLike,
    confirm: bool = False,
    settings: Settings | None = None,
) -> Summary:
    """Load a job's exports for each date from `first` to `last`, inclusive.

    Give the path of the job's `config`, or its `settings`. `confirm` accepts a catalogue that would
    otherwise be refused for removing too many items.

    The tables are published and the trends rebuilt only once, at the end. An export that cannot be
    loaded is left out, and fails the flow after the other dates are published.
    """
    settings = as_settings(settings, config).override(catalogue={"confirm": confirm or None})
    first, last = (
        as_date(first, "first", settings.timezone),
        as_date(last, "last", settings.timezone),
    )
    exports = find_exports(settings, first, last)
    if not any(export.exists for export in exports):
        _, absence_notes = describe_exports(exports, "")
        raise InputError(" ".join(absence_notes))
    with job_lock(settings, last), open_writer(settings.store, wait=settings.wait) as writer:
        summary, failed = load_exports(writer, exports, settings)
        if has_sales(writer.changes.read("sales")):
            from dyelot.flows.trends import rebuild_trends  # loads numba and SciPy

            trends = rebuild_trends(writer, settings)
            summary.facts |= {name: trends.facts[name] for name in ("Matched", "Report")}
            summary.drop_stale_note()
        update_mirror(writer, settings.mirror, settings.downloads)
    summary.notes += [
        f"The {kind.name} source was not backfilled, because its path has no {{date}}. Load it "
        "with `dyelot run`."
        for kind in job_kinds(settings)
        if not is_dated(kind, settings)
    ]
    if failed:
        heading = f"the other exports are published, but {len(failed):,} could not be loaded:"
        shown = map(str, failed[:_MAX_FAILURES_SHOWN])
        error = DyelotError("\n".join([heading, *shown, *summary.notes]))
        error.failures = group_by_error("exports", ((one.step_name, one.error) for one in failed))
        raise error
    return summary


def load_exports(
    writer: Writer, exports: list[DatedExport], settings: Settings
) -> tuple[Summary, list[FailedExport]]:
    """Load the exports of many dates in one commit. Returns the summary and the failed exports."""
    with open_backfill(writer, exports[0].date, exports[-1].date) as backfill:
        with photo_workers(settings.palette):  # keeps the workers warm from one date to the next
            backfill.load_each(exports, _load_export)
        summary = publish_tables(build_tables(backfill))
    return summary, backfill.failed_exports


def _load_export(export: DatedExport) -> Summary:
    """Load one export by running its flow's tasks inside the current flow run.

    Starting a subflow would take longer than a small load does.
    """
    return steps_of(flow_of(export.kind))(settings=export.settings, date=export.date)
