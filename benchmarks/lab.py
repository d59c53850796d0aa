"""`dyelot qc` through each interface, beside a colour-science script, and how dyes are named."""

import uuid
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import dyelot
from benchmarks.inputs import blends
from benchmarks.lab_script import judge
from benchmarks.measuring import DYELOT, last_run_seconds, race, run, show
from dyelot.colour.naming.words import family_of_label
from tests.curves import NM
from tests.running import qc

SIZES = ((10, 2), (100_000, 1000), (100_000, 100), (1_000_000, 10_000))  # batches, standards


def write_lots(data: Path, batches: int, standards: int, path: Path) -> Path:
    """Write standards between measured textiles, and batches that stray smoothly from them."""
    rng = np.random.default_rng(1)
    targets, of = 100 * next(blends(data, standards)), rng.integers(standards, size=batches)
    waves = np.cos(np.outer(range(4), np.linspace(0, np.pi, len(NM))))
    lots = targets[of] * np.exp(rng.normal(0, 0.015, (batches, 4)) @ waves)
    names = pl.DataFrame(
        {
            "id": [f"Shade {n}" for n in range(standards)] + [f"Lot {n}" for n in range(batches)],
            "standard": [None] * standards + [f"Shade {n}" for n in of],
        },
        {"id": pl.String, "standard": pl.String},
    )
    bands = pl.from_numpy(np.vstack([targets, lots]), [str(nm) for nm in NM], orient="row")
    names.hstack(bands).write_csv(path, float_precision=3)
    return path


def load(scratch: Path, source: Path) -> Path:
    """Load a file into a new store, as the flow does."""
    store = scratch / uuid.uuid4().hex
    qc(source, store)
    return store


def _speed(data: Path, scratch: Path, batches: int, standards: int) -> tuple[object, ...]:
    source = write_lots(data, batches, standards, scratch / "lots.csv")
    rivals = {
        "dyelot": partial(load, scratch),
        "whole": lambda path: judge(path, scratch, whole=True),
        "cmc": lambda path: judge(path, scratch, whole=False),
    }
    times = race(rivals, [source], rounds=3 if batches <= 100_000 else 1)
    store = scratch / uuid.uuid4().hex
    cost = run(DYELOT, "qc", source, "--store", store)
    both = pl.read_parquet(store / "batches").join(judge(source, scratch, whole=False), "batch")
    agree = ((both["verdict"] == "pass") == both["passes"]).mean()
    in_flow = last_run_seconds(store, "qc")
    seconds = (time / 1000 for time in times.values())
    return (
        f"{batches:,} of {standards:,}",
        *seconds,
        in_flow,
        cost.seconds,
        cost.gigabytes,
        f"{agree:.2%}",
    )


def _function(data: Path) -> None:
    standard = next(blends(data, 1))[0]
    lots = standard * np.random.default_rng(0).normal(1, 0.01, (100_000, len(NM)))
    rivals = {"compare": lambda curves: dyelot.compare(standard, curves, NM)}
    times = [(count, race(rivals, [lots[:count]])["compare"]) for count in (1, 1000, 100_000)]
    show(["Batches of one standard", "dyelot.compare ms"], times)


def _names(data: Path, scratch: Path) -> None:
    standards = pl.read_parquet(load(scratch, data / "lab") / "standards").unique("standard")
    said = pl.Series([family_of_label(name) for name in standards["standard"]])
    named = standards.with_columns(agrees=pl.col("family") == said).drop_nulls("agrees")
    parts = {
        "All": named,
        "L over 80 or under 35": named.filter(~pl.col("lab_l").is_between(35, 80)),
    }
    rows = [(name, own.height, own["agrees"].sum()) for name, own in parts.items()]
    show(["Standards with a colour word", "Count", "In its family"], rows)


def main(data: Path, scratch: Path) -> None:
    """The first three times are past start-up, in one process."""
    header = ["Batches of standards", "dyelot s", "script s", "script, CMC alone s"]
    header += ["in the flow s", "command s", "GB", "Same verdict"]
    show(header, (_speed(data, scratch, *size) for size in SIZES))
    _function(data)
    _names(data, scratch)
