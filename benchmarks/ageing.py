"""One night's load on night 30 and on night 730, with macOS's usual limit of 256 open files."""

import datetime as dt
import resource
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl

from benchmarks.measuring import show, size_of
from dyelot import Settings
from dyelot.cli.server import prefect_server
from dyelot.flows import qc_flow, sales_flow, stock_flow
from dyelot.pipeline.jobs.undo import undo
from tests.running import day, run_kind, write
from tests.spectral.lab.mill import lot, random_curve, wide

NIGHTS = (30, 730)
TIMED_NIGHTS = 10  # enough to include a night on which small files are merged
FLOWS = {"sales": sales_flow, "stock": stock_flow, "qc": qc_flow}
STANDARDS = [random_curve(seed) for seed in range(20)]


def sales(night: int) -> str:
    """Return 140 lines of 70 orders."""
    lines = (f"{night}-{n // 2},{day(night)},SKU{(n * night) % 500},1,9.95\n" for n in range(140))
    return "order,date,sku,quantity,price\n" + "".join(lines)


def stock(night: int) -> str:
    """Return the counts of 500 SKUs."""
    lines = (f"{day(night)},SKU{n},{(n * night) % 17}\n" for n in range(500))
    return "date,sku,on_hand\n" + "".join(lines)


def batches(night: int) -> str:
    """Return twenty standards, and ten new batches."""
    rows = [(f"Standard {n},,", curve) for n, curve in enumerate(STANDARDS)]
    for n in range(10 * night, 10 * night + 10):
        rows.append((f"Lot {n},Standard {n % 20},{day(night)}", lot(STANDARDS[n % 20], n, 0.01)))
    return wide(rows, "id,standard,date")


def cpu_seconds(work: Callable[..., object], *arguments: object, **keywords: object) -> float:
    """Return the processor time of one call, over all this process's threads."""
    began = time.process_time()
    work(*arguments, **keywords)
    return time.process_time() - began


def age(kind: str, export: Callable[[int], str], scratch: Path) -> list[object]:
    """Load every night, and return the mean cost of a flow's run at each age, and of an undo."""
    store, costs = scratch / kind, dict[int, list[float]]()
    for night in range(1, NIGHTS[-1] + 1):
        source = write(scratch / f"{kind}-{night}.csv", export(night))
        if timed := [end for end in NIGHTS if end - TIMED_NIGHTS < night <= end]:
            cost = cpu_seconds(FLOWS[kind], source, store, date=day(night))
            costs.setdefault(timed[0], []).append(cost)
        else:
            run_kind(kind, store, night, None, source=source)
    young, old = (statistics.mean(costs[night]) for night in NIGHTS)
    first = pl.read_parquet(store / "runs").filter(date=dt.date(2024, 1, 5))["run_id"].item()
    undoing = cpu_seconds(undo, first, Settings(store=store))
    files = sum(path.is_file() for path in (store / "_private").rglob("*"))
    return [kind, young, old, old / young, undoing, files, size_of(store) / 1e6]


def main(data: Path, scratch: Path) -> None:
    """Times are seconds of CPU in the flow's own process."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    with prefect_server():
        exports = {"sales": sales, "stock": stock, "qc": batches}
        rows = [age(kind, export, scratch) for kind, export in exports.items()]
    show(["Load", "night 30", "night 730", "ratio", "undo", "private files", "store, MB"], rows)
