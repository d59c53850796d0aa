"""The record of every run. It alone says which loads count."""

import datetime as dt
from pathlib import Path
from typing import Literal

import polars as pl
from pydantic import BaseModel, TypeAdapter

from dyelot.store.schemas import SCHEMAS


class Run(BaseModel):
    """One run. Private rows carry its `number`."""

    number: int
    run_id: str
    kind: str
    started: dt.datetime
    finished: dt.datetime | None = None
    status: Literal["running", "completed", "failed", "interrupted", "undone"] = "running"
    computed: int = 0
    reused: int = 0
    failed: int = 0
    name: str | None = None
    """The feed or dataset."""
    date: dt.date | None = None
    source: str | None = None
    message: str | None = None
    parent: str | None = None
    """The backfill that it was part of."""


_RUNS = TypeAdapter(list[Run])


def read_ledger(path: Path) -> list[Run]:
    """Return the runs, oldest first."""
    return _RUNS.validate_json(path.read_bytes()) if path.exists() else []


def write_ledger(path: Path, runs: list[Run]) -> None:
    """Write the runs."""
    path.write_bytes(_RUNS.dump_json(runs))


def runs_table(runs: list[Run]) -> pl.DataFrame:
    """Return the public `runs` table."""
    schema = SCHEMAS["runs"]
    return pl.DataFrame({name: [getattr(run, name) for run in runs] for name in schema}, schema)
