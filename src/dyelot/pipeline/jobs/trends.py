"""The last step of a job: the trend tables and the report."""

import shutil
from pathlib import Path

from dyelot.errors import InputError
from dyelot.feedback.summary import Summary
from dyelot.io.files import atomic_write
from dyelot.io.readers.export import check_target
from dyelot.retail.sales.totals import has_sales
from dyelot.settings import Settings, TrendsSettings
from dyelot.store.schemas import TREND_TABLES
from dyelot.store.snapshot import Store
from dyelot.store.writer import Writer, open_and_mirror


def rebuild_trends(writer: Writer, settings: Settings) -> Summary:
    """Do one trends run on an open store."""
    with writer.run("trends") as run:
        run.settings = settings.trends.model_dump(mode="json")
        run.computed, facts, notes = _stage(writer, settings.trends, settings)
    return writer.summary(run, "Trends", facts, notes)


def write_report(settings: Settings, copy: Path | None = None) -> Summary:
    """Bring the page up to date: with the trends, as they were last set, or as a range board."""
    if copy:
        check_target(copy, [".html", ".htm"])
        Store(settings.store).refuse_as_output(copy)
    with open_and_mirror(settings, create=False) as writer:
        if not has_sales(writer.changes.read("sales")):
            summary = _write_board(writer, settings)
        elif settings.trends == TrendsSettings() and writer.loads("trends"):
            as_last = settings.override(trends=writer.loads("trends")[-1].settings)
            summary = rebuild_trends(writer, as_last)
        else:
            summary = rebuild_trends(writer, settings)
        if copy and copy.resolve() != writer.layout.report.resolve():
            with writer.layout.report.open("rb") as page, atomic_write(copy) as file:
                shutil.copyfileobj(page, file)
            summary.facts["Copy"] = str(copy)
    return summary


def _write_board(writer: Writer, settings: Settings) -> Summary:
    if not _has_items(writer):
        raise InputError("the store has no items yet. Load some with `dyelot catalogue`.")
    with writer.run("report") as run:
        facts, notes = _stage_board(writer, settings)
    return writer.summary(run, "Report", facts, notes)


def redo_trends(writer: Writer, settings: Settings) -> None:
    """Stage the trends and the page afresh, if the store has any, as they were last set."""
    earlier, boards = writer.loads("trends"), writer.loads("report")
    if not (earlier or boards):
        return
    if has_sales(writer.changes.read("sales")):
        _stage(writer, TrendsSettings.parse(earlier[-1].settings if earlier else {}), settings)
        return
    for table in TREND_TABLES:
        writer.changes.publish_empty(table)
    if boards and _has_items(writer):
        _stage_board(writer, settings)
    else:
        writer.changes.delete(writer.layout.report)
        writer.changes.trends = "removed"


def _has_items(writer: Writer) -> bool:
    return writer.changes.read("items").head(1).collect().height > 0


def _stage_board(writer: Writer, settings: Settings) -> tuple[dict[str, str], list[str]]:
    from dyelot.report.page import publish_report

    writer.changes.trends = "current"
    return publish_report(writer, None, settings.downloads)


def _stage(
    writer: Writer, how: TrendsSettings, settings: Settings
) -> tuple[int, dict[str, str], list[str]]:
    """Stage the tables and the page. Returns the rows of `trends`, and facts and notes."""
    # numba and SciPy take half a second, which other flows are spared.
    from dyelot.analysis.trends.publish import publish_trends
    from dyelot.report.page import publish_report

    trends = publish_trends(writer.changes, how, settings.today())
    facts, notes = publish_report(writer, trends, settings.downloads)
    writer.changes.trends = "current"
    return trends.tables["trends"].height, facts, notes
