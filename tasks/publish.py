"""The tasks that end every run: deriving the tables, committing them, and mirroring the store."""

import logging
import os
from pathlib import Path
from urllib.parse import quote

import xxhash
from prefect.assets import Asset, AssetProperties, materialize

from dyelot.feedback.summary import Summary
from dyelot.io.urls import is_url, redact_url
from dyelot.pipeline.jobs.backfill import Backfill
from dyelot.pipeline.loads.kind import Load
from dyelot.pipeline.open_run import OpenRun
from dyelot.settings import DownloadSettings
from dyelot.store.writer import Writer
from dyelot.tasks.step import network_step, step, task_options

_log = logging.getLogger(__name__)

_MAX_ASSET_KEY_LENGTH = 512  # Prefect refuses longer keys


@step("build-tables")
def build_tables(run: Load | Backfill) -> OpenRun:
    """Derive the tables that users read from the store's logs of loaded data, and return the run.

    The tables are only staged: readers do not see them until the run commits.
    """
    run.stage_tables()
    return run


def publish_tables(run: OpenRun) -> Summary:
    """Commit the run's new tables together, in a task that declares each as a Prefect asset."""
    tables = [*run.writer.changes.staged_tables(), "runs"]  # every commit writes `runs`
    assets = [table_asset(run.writer.layout.location, table) for table in dict.fromkeys(tables)]
    return materialize(*assets, by="dyelot", **task_options("publish-tables"))(_commit)(run)


def _commit(run: OpenRun) -> Summary:
    """Commit the run's pending changes to the store, so that readers see all of them or none."""
    tables = run.writer.changes.staged_tables()
    summary = run.commit()
    _log.info("Published %s.", ", ".join(tables) or "no changes to the tables")
    return summary


def table_asset(store: str | Path, table: str) -> Asset:
    """Return the asset for a table of a store. Its key is the URL of the table's folder.

    Prefect allows no `%` in a key, so `~` takes its place: a space in the path becomes `~20`.
    """
    url = (
        quote(f"{store}/{table}", safe=":/") if is_url(str(store)) else Path(store, table).as_uri()
    )
    key = url.replace("%", "~")
    if len(key) > _MAX_ASSET_KEY_LENGTH:
        key = f"file:///{xxhash.xxh3_64_hexdigest(os.fsencode(store))}/{table}"
    return Asset(key=key, properties=AssetProperties(name=table))


@network_step("mirror-store")
def mirror_store(writer: Writer, mirror: str, downloads: DownloadSettings) -> None:
    """Copy the store's changed tables and HTML pages to `mirror`, a second location for readers."""
    writer.mirror(mirror, downloads)
    _log.info("Updated the mirror at %s.", redact_url(mirror))
