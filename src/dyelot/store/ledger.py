"""The record of every run. It alone says which loads count."""

import datetime as dt
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import polars as pl
from pydantic import BaseModel, TypeAdapter

from dyelot.store.schemas import SCHEMAS

Status = Literal["running", "completed", "failed", "interrupted", "undone"]


class Run(BaseModel):
    """One run. Private rows carry its `number`."""

    number: int
    run_id: str
    kind: str
    started: dt.datetime
    finished: dt.datetime | None = None
    status: Status = "running"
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
    settings: dict[str, Any] = {}
    """What it was told that tables are derived by, such as the period of the trends."""
    undoable: bool = True
    """False once a repair has made up for rows of it that were lost."""

    def end(self, status: Status, message: str | None = None) -> None:
        """Note that it is over."""
        self.status = status
        self.finished = dt.datetime.now(dt.UTC)
        self.message = message or None

    @property
    def day(self) -> dt.date:
        """Its date. Format 1 gave none to spectra and calibrations."""
        return self.date or self.started.date()


def make_final(runs: Iterable[Run]) -> None:
    """Note that the rows of some runs can no longer be told apart."""
    for run in runs:
        run.undoable = False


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
    columns = {name: [getattr(run, name) for run in runs] for name in schema}
    columns["settings"] = [json.dumps(run.settings) if run.settings else None for run in runs]
    return pl.DataFrame(columns, schema)


def runs_from_table(table: pl.DataFrame) -> list[Run]:
    """Return the ledger that a `runs` table was made of."""
    runs = []
    for number, row in enumerate(table.iter_rows(named=True)):
        row["settings"] = json.loads(row["settings"] or "{}")
        runs.append(Run(number=number, **{k: v for k, v in row.items() if v is not None}))
    return runs
