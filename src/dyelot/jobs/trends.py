"""The last step of a job: the trend tables and the report."""

from dyelot.feedback.summary import Summary
from dyelot.sales.totals import has_sales
from dyelot.settings import Settings, TrendsSettings
from dyelot.store.schemas import TREND_TABLES
from dyelot.store.writer import Writer


def rebuild_trends(writer: Writer, settings: Settings) -> Summary:
    """Do one trends run on an open store."""
    with writer.run("trends") as run:
        run.settings = settings.trends.model_dump(mode="json")
        run.computed, facts, notes = _stage(writer, settings.trends, settings)
    return writer.summary(run, "Trends", facts, notes)


def redo_trends(writer: Writer, settings: Settings) -> None:
    """Stage the trends afresh, if the store has any, with the settings that made them."""
    earlier = writer.loads("trends")
    if not earlier:
        return
    if has_sales(writer.changes.read("sales")):
        _stage(writer, TrendsSettings.parse(earlier[-1].settings), settings)
    else:
        for table in TREND_TABLES:
            writer.changes.publish_empty(table)
        writer.changes.delete(writer.layout.report)
        writer.changes.trends = "removed"


def _stage(
    writer: Writer, how: TrendsSettings, settings: Settings
) -> tuple[int, dict[str, str], list[str]]:
    """Stage the tables and the page. Returns the rows of `trends`, and facts and notes."""
    # numba and SciPy take half a second, which other flows are spared.
    from dyelot.report.page import publish_report
    from dyelot.trends.publish import publish_trends

    trends = publish_trends(writer.changes, how, settings.today())
    facts, notes = publish_report(writer, trends, settings)
    writer.changes.trends = "current"
    return trends.tables["trends"].height, facts, notes
