"""What Prefect, the store and start-up add to measuring photos."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.measuring import DYELOT, last_run_seconds, run, seconds, show
from dyelot import extract_palette
from dyelot.cli.server import prefect_server
from dyelot.flows import catalogue_flow
from dyelot.photos.palettes.workers import photo_workers
from dyelot.settings import Settings

TRIVIAL = (
    "from prefect import flow, task\nflow(name='trivial')(lambda: task(name='one')(lambda: 1)())()"
)


def _measure(path: Path) -> str:
    return extract_palette(path).family


def _warm(path: Path) -> None:
    threadpool_limits(1)  # as dyelot's own workers have
    _measure(path)


def _throughput(photos: Path, scratch: Path) -> None:
    """Workers are warm for both, and the better of two runs counts."""
    paths, times = sorted(photos.iterdir()), {}
    with prefect_server():
        for turn, workers in enumerate((2, 1, 2, 1)):
            with ProcessPoolExecutor(workers, initializer=_warm, initargs=(paths[0],)) as pool:
                list(pool.map(_measure, paths[:200]))
                bare = seconds(list, pool.map(_measure, paths, chunksize=256))
            settings, store = Settings(workers=workers), scratch / f"{workers}-{turn}"
            with photo_workers(settings.palette) as warm:
                warm.start(workers)
                catalogue_flow(
                    photos.parents[1] / "photos/myntra/images",
                    scratch / f"warm-{turn}",
                    settings=settings,
                )
                flow, again = (
                    seconds(catalogue_flow, photos, store, settings=settings) for _ in range(2)
                )
            times[workers] = [
                *map(min, zip((bare, flow, again), times.get(workers, [1e9] * 3), strict=True))
            ]
    rows = (
        (
            n,
            len(paths) / bare,
            len(paths) / flow,
            bare / flow,
            again / flow,
            times[1][1] / flow,
            times[1][0] / bare,
        )
        for n, (bare, flow, again) in sorted(times.items())
    )
    show(
        [
            "Workers",
            "bare pool, photos/s",
            "flow, photos/s",
            "share kept",
            "rerun over first",
            "flow's gain",
            "pool's gain",
        ],
        rows,
    )


def _start_up(photo: Path, scratch: Path) -> None:
    (scratch / "one").mkdir()
    (scratch / "one/a.jpg").write_bytes(photo.read_bytes())
    own = os.environ | {
        "PREFECT_HOME": str(scratch / "prefect"),
        "PREFECT_SERVER_ALLOW_EPHEMERAL_MODE": "true",
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120",
    }
    commands = {
        "`dyelot --help`": lambda n: run(DYELOT, "--help"),
        "`dyelot palette`, one photo": lambda n: run(DYELOT, "palette", photo),
        "`pylette`, one photo": lambda n: run(DYELOT.with_name("pylette"), photo),
        "`dyelot catalogue`, one photo": lambda n: run(
            DYELOT, "catalogue", scratch / "one", "--store", scratch / f"one-{n}"
        ),
        "a trivial flow on Prefect's ephemeral server": lambda n: run(
            sys.executable, "-c", TRIVIAL, env=own
        ),
    }
    show(
        ["Whole command", "seconds"],
        ((name, min(command(n).seconds for n in range(3))) for name, command in commands.items()),
    )
    print(
        f"Of the catalogue's, {last_run_seconds(scratch / 'one-2', 'catalogue'):.1f} s is the "
        "run itself.\n"
    )


def main(data: Path, scratch: Path) -> None:
    """The shop's 17,033 photos, and a single one."""
    _start_up(min((data / "photos/hm/images").iterdir()), scratch)
    _throughput(data / "shop/images", scratch)
