"""Sales and items in, trend tables and a report out."""

from pathlib import Path

from dyelot.feedback.summary import Summary
from dyelot.flows.recording import announce, flow
from dyelot.pipeline.jobs.trends import rebuild_trends
from dyelot.settings import Settings
from dyelot.store.writer import open_and_mirror


@flow("trends")
def trends_flow(store: str | Path | None = None, *, settings: Settings | None = None) -> Summary:
    """Rebuild the trend tables and `report.html`. `store` overrides `settings`."""
    settings = (settings or Settings()).override(store=store)
    with open_and_mirror(settings, create=False) as writer:
        return announce(rebuild_trends(writer, settings))
