"""A store in a bucket beside one in a folder, and a load from PostgreSQL beside a bare read."""

import os
import shutil
import tempfile
import time
from pathlib import Path

import polars as pl
from adbc_driver_postgresql import dbapi

from benchmarks.inputs import distinct_photos, write_sales
from benchmarks.measuring import DYELOT, last_run_seconds, run, seconds, show
from benchmarks.million import COUNT, million_items
from tests.s3_proxy import s3_proxy
from tests.servers import aws_variables, new_bucket, postgres_server, s3_server

LATENCY_SECONDS = 0.02
LINES = 10_000_000


def night_in_a_bucket(listing: Path, first_night: Path, scratch: Path) -> None:
    """Load a changed listing into copies of a store, each time on a worker with an empty cache."""
    local = shutil.copytree(first_night, scratch / "local")
    load = (DYELOT, "catalogue", listing, "--date", "2025-01-02", "--store")
    with (
        s3_server(scratch) as endpoint,
        s3_proxy(endpoint, lambda _: time.sleep(LATENCY_SECONDS)) as proxy,
    ):
        files = new_bucket(endpoint)
        files.put(f"{first_night}/", f"{files.bucket}/store", recursive=True)
        costs = [
            run(
                *load,
                store,
                env=os.environ
                | aws_variables(proxy.url)
                | {"DYELOT_HOME": tempfile.mkdtemp(dir=scratch)},
            )
            for store in (local, f"s3://{files.bucket}/store")
        ]
    on_disk, in_bucket = (cost.seconds for cost in costs)
    traffic = (len(proxy.requests), proxy.bytes["received"] / 1e6, proxy.bytes["sent"] / 1e6)
    show(
        ["Folder, s", "Bucket, s", "ratio", "requests", "MB down", "MB up"],
        [(on_disk, in_bucket, in_bucket / on_disk, *traffic)],
    )


def lines_from_postgresql(scratch: Path) -> None:
    """The bare read is the same query into a Polars frame, through the same driver."""
    lines = pl.read_csv(write_sales(LINES, 100_000, scratch / "sales.csv"), try_parse_dates=True)
    query, store = "select * from lines", scratch / "sales-store"
    with postgres_server() as url:
        with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.adbc_ingest("lines", lines.to_arrow())
            cursor.execute("alter table lines alter price type numeric(9, 2)")
            cursor.execute("vacuum analyze lines")
        del lines
        bare = min(seconds(pl.read_database_uri, query, url, engine="adbc") for _ in range(2))
        cost = run(DYELOT, "sales", url, "--query", query, "--store", store)
    flow = last_run_seconds(store, "sales")
    show(
        ["Bare read, s", "Past start-up", "ratio", "Whole command", "GB"],
        [(bare, flow, flow / bare, cost.seconds, cost.gigabytes)],
    )


def main(data: Path, scratch: Path) -> None:
    """The night is of a million items, of which 1% have a new photo."""
    lines_from_postgresql(scratch)
    listing, store = scratch / "listing.csv", scratch / "first-night"
    million_items(data, scratch).write_csv(listing)
    run(DYELOT, "catalogue", listing, "--date", "2025-01-01", "--store", store)
    distinct_photos(data, COUNT // 100, scratch, first=COUNT // 2, version=1)
    night_in_a_bucket(listing, store, scratch)
