"""Rebuild the trend tables and the report without Prefect, for `report`, `undo` and `repair`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dyelot.errors import InputError
from dyelot.feedback.summary import Summary
from dyelot.io.files import atomic_write
from dyelot.io.readers.export import validate_output_path
from dyelot.pipeline.open_run import OpenRun
from dyelot.retail.sales.totals import has_sales
from dyelot.settings import Settings, TrendsSettings
from dyelot.store.layout import REPORT
from dyelot.store.schemas import TREND_TABLES
from dyelot.store.snapshot import Store
from dyelot.store.writer import Writer, open_writer_then_mirror


@contextmanager
def open_trends_run(writer: Writer, options: TrendsSettings) -> Iterator[OpenRun]:
    """Start a trends run, and save its settings so that `undo` and `repair` can reuse them."""
    with writer.run("trends") as run:
        run.settings = options.model_dump(mode="json")
        yield OpenRun(writer, run, "Trends")


def write_report(settings: Settings, copy: Path | None = None) -> Summary:
    """Bring `report.html` up to date, and also save it to the path `copy`, if that is given.

    - If the store has sales, the trend tables are rebuilt too, with `settings.trends`. If
      `settings.trends` is all defaults, the settings of the last trends run are used instead.
    - If the store has no sales, the report is a range board: a page that only shows the items on
      sale, by colour.
    """
    if copy and copy.resolve() == Path(settings.store, REPORT).resolve():
        copy = None
    if copy:
        validate_output_path(copy, [".html", ".htm"])
        Store(settings.store).refuse_as_output(copy)
    with open_writer_then_mirror(settings, create=False) as writer:
        if has_sales(writer.changes.read("sales")):
            summary = _write_trends(writer, settings)
        else:
            summary = _write_range_board(writer, settings)
        if copy:
            writer.layout.fetch([writer.layout.report])
            with writer.layout.report.open("rb") as page, atomic_write(copy) as file:
                shutil.copyfileobj(page, file)
            summary.facts["Copy"] = str(copy)
    return summary


def restage_trends(writer: Writer, settings: Settings) -> None:
    """Rebuild the trend tables and the report for the commit of an undo or a repair.

    The first of these cases applies:
    - The store never had a report: nothing is done.
    - The store has sales: the trend tables and the report are rebuilt.
    - The store has items, and once had a range board (the report that shows items without sales
      figures): the trend tables are emptied, and the range board is rebuilt.
    - Otherwise, the trend tables are emptied, and the report is deleted.
    """
    had_trends, had_range_board = writer.loads("trends"), writer.loads("report")
    if not (had_trends or had_range_board):
        return
    if has_sales(writer.changes.read("sales")):
        _stage_trends(writer, _last_options(writer), settings)
        return
    for table in TREND_TABLES:
        writer.changes.publish_empty(table)
    if had_range_board and _has_items(writer):
        _stage_range_board(writer, settings)
    else:
        writer.changes.delete(writer.layout.report)
        writer.changes.trends = "removed"


def _write_trends(writer: Writer, settings: Settings) -> Summary:
    """Rebuild and publish the trend tables and the report, and return the run's summary.

    If `settings.trends` is all defaults, the settings of the last trends run are used instead.
    """
    options = _last_options(writer) if settings.trends == TrendsSettings() else settings.trends
    with open_trends_run(writer, options) as trends:
        trends.run.computed, trends.facts, trends.notes = _stage_trends(writer, options, settings)
        return trends.commit()


def _write_range_board(writer: Writer, settings: Settings) -> Summary:
    """Publish the range board: the report for a store with no sales, showing items by colour."""
    if not _has_items(writer):
        raise InputError("the store has no items yet. Load some with `dyelot catalogue`.")
    with writer.run("report") as run:
        facts, notes = _stage_range_board(writer, settings)
    return writer.summary(run, "Report", facts, notes)


def _last_options(writer: Writer) -> TrendsSettings:
    """Return the settings of the last trends run, or the defaults if there has been no such run."""
    runs = writer.loads("trends")
    return TrendsSettings.parse(runs[-1].settings if runs else {})


def _has_items(writer: Writer) -> bool:
    return writer.changes.read("items").head(1).collect().height > 0


def _stage_range_board(writer: Writer, settings: Settings) -> tuple[dict[str, str], list[str]]:
    """Render the range board, a report of the items without sales, for the next commit.

    Returns the facts and notes for the run's summary.
    """
    from dyelot.report.page import publish_report

    return publish_report(writer, None, settings.downloads)


def _stage_trends(
    writer: Writer, options: TrendsSettings, settings: Settings
) -> tuple[int, dict[str, str], list[str]]:
    """Compute the trend tables and the report, for the next commit.

    Returns the number of rows in the table `trends`, and the facts and notes for the run's summary.
    """
    # These imports load numba and SciPy, which take half a second that other commands can skip.
    from dyelot.analysis.trends.publish import gather_demand, stage_trend_tables
    from dyelot.report.page import publish_report

    demand = gather_demand(writer.changes.read, options, settings.today())
    trends = stage_trend_tables(writer.changes, demand)
    facts, notes = publish_report(writer, trends, settings.downloads)
    return trends.tables["trends"].height, facts, notes
