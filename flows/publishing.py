"""The last steps of every flow."""

from dyelot.feedback.summary import Summary
from dyelot.pipeline.loads.kind import Load
from dyelot.settings import DownloadSettings
from dyelot.store.writer import Writer
from dyelot.tasks.publish import build_tables, mirror_store, publish_tables


def publish_load(load: Load, mirror: str | None, downloads: DownloadSettings) -> Summary:
    """Derive the tables that a load affects, publish them, and return the load's summary.

    A load in a backfill is only validated, since the backfill publishes once at its end.
    """
    if load.in_backfill:
        load.kind.validate(load)
        return load.summary()
    summary = publish_tables(build_tables(load))
    update_mirror(load.writer, mirror, downloads)
    return summary


def update_mirror(writer: Writer, mirror: str | None, downloads: DownloadSettings) -> None:
    """Copy the store's published tables to its mirror (a second location), if it has one."""
    if mirror:
        mirror_store(writer, mirror, downloads)
