"""The trends flow: from the store's sales, stock and items to the trend tables and the report."""

from dyelot.arguments import PathLike
from dyelot.feedback.summary import Summary
from dyelot.flows.decorator import flow
from dyelot.flows.publishing import update_mirror
from dyelot.pipeline.jobs.trends import open_trends_run
from dyelot.settings import Settings, as_settings
from dyelot.store.writer import Writer, open_writer
from dyelot.tasks.publish import publish_tables
from dyelot.tasks.trends import build_trend_tables, model_demand, write_report


@flow("trends")
def trends_flow(store: PathLike | None = None, *, settings: Settings | None = None) -> Summary:
    """Rebuild the trend tables and `report.html`. `store` overrides the `settings`."""
    settings = as_settings(settings).override(store=store)
    with open_writer(settings.store, wait=settings.wait, create=False) as writer:
        summary = rebuild_trends(writer, settings)
        update_mirror(writer, settings.mirror, settings.downloads)
    return summary


def rebuild_trends(writer: Writer, settings: Settings) -> Summary:
    """Rebuild and publish the trend tables and the report, in a store that is already open."""
    with open_trends_run(writer, settings.trends) as run:
        demand = model_demand(run, settings.trends, settings.today())
        trends = build_trend_tables(run, demand)
        run = write_report(run, trends, settings.downloads)
        return publish_tables(run)
