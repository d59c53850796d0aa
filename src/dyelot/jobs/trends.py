"""The last step of a job: the trend tables and the report."""

from dyelot.feedback.summary import Summary
from dyelot.report.page import publish_report
from dyelot.sales.totals import has_sales
from dyelot.settings import Settings, TrendsSettings
from dyelot.store.writer import Writer
from dyelot.trends.publish import TABLES, publish_trends


def rebuild_trends(writer: Writer, settings: Settings) -> Summary:
    """Do one trends run on an open store."""
    with writer.run("trends") as run:
        run.settings = settings.trends.model_dump(mode="json")
        trends = publish_trends(writer.changes, settings.trends, settings.today())
        run.computed = trends.tables["trends"].height
        facts, notes = publish_report(writer, trends, settings)
        writer.changes.trends = "current"
    return writer.summary(run, "Trends", facts, notes)


def redo_trends(writer: Writer, settings: Settings) -> None:
    """Stage the trends afresh, if the store has any, with the settings that made them."""
    earlier = writer.loads("trends")
    if not earlier:
        return
    if has_sales(writer.changes.read("sales")):
        made_with = TrendsSettings.parse(earlier[-1].settings)
        publish_report(
            writer, publish_trends(writer.changes, made_with, settings.today()), settings
        )
        writer.changes.trends = "current"
    else:
        for table in TABLES:
            writer.changes.publish_empty(table)
        writer.changes.delete(writer.layout.report)
        writer.changes.trends = "removed"
