"""Downloads, a year's backfill, and a Dask cluster."""

import datetime as dt
import io
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import fast_colorthief
import numpy as np
import polars as pl

from benchmarks.inputs import distinct_photos
from benchmarks.measuring import DYELOT, last_run_seconds, run, seconds, show, size_of
from tests.cluster import dask_cluster

URLS, CONNECTIONS, ITEMS, DAYS = 10_000, 32, 17_000, 365


def downloads(data: Path, scratch: Path) -> None:
    """The latency allows 640 photos a second."""
    own = threading.local()

    def get(path: str) -> bytes:
        own.connection = getattr(own, "connection", None) or HTTPConnection("127.0.0.1", port)
        own.connection.request("GET", path)
        return bytes(own.connection.getresponse().read())

    with subprocess.Popen(
        [sys.executable, "-m", "benchmarks.slow_server", data / "shop/images"],
        stdout=subprocess.PIPE,
    ) as server:
        try:
            port, rows = int(server.stdout.readline() if server.stdout else 0), []
            pl.select(
                id=pl.int_range(URLS),
                image=pl.format(f"http://127.0.0.1:{port}/{{}}.jpg", pl.int_range(URLS)),
            ).write_csv(scratch / "urls.csv")
            for name in ("dyelot", "dyelot, unchanged"):
                before = int(get("/bodies"))
                run(
                    DYELOT,
                    "catalogue",
                    scratch / "urls.csv",
                    "--store",
                    scratch / "urls",
                    "--allow-host",
                    "127.0.0.1",
                    "--connections",
                    CONNECTIONS,
                )
                rows.append(
                    (
                        name,
                        URLS / last_run_seconds(scratch / "urls", "catalogue"),
                        int(get("/bodies")) - before,
                    )
                )
            fast_colorthief.get_palette(io.BytesIO(get("/0.jpg")), 6)  # else its imports deadlock
            with ThreadPoolExecutor(CONNECTIONS) as pool:
                script = seconds(
                    lambda: list(
                        pool.map(
                            lambda n: fast_colorthief.get_palette(io.BytesIO(get(f"/{n}.jpg")), 6),
                            range(URLS),
                        )
                    )
                )
            show(
                ["10,000 URLs", "photos/s", "bodies"],
                [*rows, ("threads and fast-colorthief", URLS / script, URLS)],
            )
        finally:
            server.kill()


def backfill(data: Path, scratch: Path) -> None:
    """Each day, 1% of the items give way to new ones with new photos."""
    change, first, rng = ITEMS // 100, dt.date(2025, 1, 1), np.random.default_rng(0)
    names, listed = (
        pl.Series(distinct_photos(data, ITEMS + change * DAYS, scratch / "photos")),
        np.arange(ITEMS),
    )
    for day in range(DAYS):
        rows = pl.DataFrame({"id": listed, "image": "photos/" + names.gather(listed)})
        rows.with_columns(title=pl.format("Style {}", pl.col("id") // 4)).write_csv(
            scratch / f"{first + dt.timedelta(day)}.csv"
        )
        listed[rng.choice(ITEMS, change, replace=False)] = ITEMS + day * change + np.arange(change)
    (config := scratch / "job.toml").write_text('[catalogue]\nsource = "{date}.csv"')
    one = run(DYELOT, "run", config, "--date", first, "--store", scratch / "day").seconds
    year = run(
        DYELOT,
        "backfill",
        config,
        "--from",
        first,
        "--to",
        first + dt.timedelta(DAYS - 1),
        "--store",
        scratch / "year",
    ).seconds
    sizes = [size_of(scratch / name) / 1e6 for name in ("day", "year")]
    show(
        ["Whole command", "one day", "365 days", "ratio"],
        [("seconds", one, year, year / one), ("store, MB", *sizes, sizes[1] / sizes[0])],
    )


def cluster(data: Path, scratch: Path) -> None:
    """The scheduler, the flow and Prefect's server share the workers' two cores."""
    rows = []
    for count in (1, 2):
        (folder := scratch / f"dask-{count}").mkdir()
        with dask_cluster(folder, count, dict(os.environ)) as (address, _):
            (config := folder / "job.toml").write_text(f'cluster = "{address}"')
            for name, photos in (("warm", "photos/myntra/images"), ("timed", "shop/images")):
                run(
                    DYELOT, "catalogue", data / photos, "--config", config, "--store", folder / name
                )
        rows.append((count, 17_033 / last_run_seconds(folder / "timed", "catalogue")))
    show(["Dask workers", "photos/s"], rows)


def main(data: Path, scratch: Path) -> None:
    """All three."""
    for part in (downloads, backfill, cluster):
        part(data, scratch)
