"""Clocks, memory and tables, for every benchmark."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
import psutil

DYELOT = Path(sys.executable).with_name("dyelot")


def show(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        cells = (
            f"{c:,.0f}"
            if isinstance(c, float) and abs(c) >= 1000
            else f"{c:.3g}"
            if isinstance(c, float)
            else str(c)
            for c in row
        )
        print(f"| {' | '.join(cells)} |", flush=True)
    print(flush=True)


def seconds(work: Callable[..., object], *arguments: Any, **keywords: Any) -> float:
    """Time one call."""
    began = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - began


def race(
    rivals: Mapping[str, Callable[[Any], object]], inputs: Sequence[Any], rounds: int = 3
) -> dict[str, float]:
    """Return each rival's mean milliseconds an input. They take turns; the best round counts."""
    best = dict.fromkeys(rivals, float("inf"))
    for rival in rivals.values():
        rival(inputs[0])
    for _ in range(rounds):
        for name, rival in rivals.items():
            best[name] = min(best[name], sum(seconds(rival, item) for item in inputs))
    return {name: 1000 * total / len(inputs) for name, total in best.items()}


class Cost(NamedTuple):
    """What a command took."""

    seconds: float
    gigabytes: float
    """The peak of resident memory, summed over it and all its children."""
    status: int


def run(
    *command: object, env: Mapping[str, str] | None = None, check: bool = True, **options: Any
) -> Cost:
    """Run a command to its end, quietly."""
    began, peak = time.perf_counter(), 0
    with subprocess.Popen(
        [*map(str, command)], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options
    ) as process:
        family, looks = [], 0
        while True:
            try:
                _, said = process.communicate(timeout=0.1)
                break
            except subprocess.TimeoutExpired:
                with suppress(psutil.Error):
                    top, looks = psutil.Process(process.pid), looks + 1
                    family = [top, *top.children(recursive=True)] if looks % 5 == 1 else family
                    peak = max(peak, sum(member.memory_info().rss for member in family))
    if (check and process.returncode) or b"Traceback" in said:
        raise RuntimeError(said.decode())
    return Cost(time.perf_counter() - began, peak / 1e9, process.returncode)


def last_run_seconds(store: Path, kind: str) -> float:
    """Return how long a store's last run of a kind took by its own record: past start-up."""
    runs = pl.read_parquet(store / "runs").filter(kind=kind)
    return float((runs["finished"][-1] - runs["started"][-1]).total_seconds())


def size_of(folder: Path) -> int:
    """Return the bytes under a folder."""
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
