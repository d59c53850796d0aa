"""Sales and items in, trend tables and a report out."""

from pathlib import Path

from dyelot.feedback.summary import Summary
from dyelot.flows.recording import announce, flow
from dyelot.report.page import publish_report
from dyelot.settings import Settings
from dyelot.store.writer import Writer, writing
from dyelot.trends.publish import publish_trends


@flow("trends")
def trends_flow(store: str | Path | None = None, *, settings: Settings | None = None) -> Summary:
    """Rebuild the trend tables and `report.html`. `store` overrides `settings`."""
    settings = (settings or Settings()).override(store=store)
    with writing(settings, create=False) as writer:
        return announce(rebuild_trends(writer, settings))


def rebuild_trends(writer: Writer, settings: Settings) -> Summary:
    """Do one trends run on an open store."""
    with writer.run("trends", source=settings.trends.model_dump_json()) as run:
        trends = publish_trends(writer.changes, settings.trends)
        run.computed = trends.tables["trends"].height
        facts, notes = publish_report(writer, trends, settings)
    return writer.summary(run, "Trends", facts, notes)
