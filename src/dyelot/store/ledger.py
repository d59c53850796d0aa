"""The record of every run. It alone says which loads count."""

import datetime as dt
import json
from pathlib import Path
from typing import Any, Literal

import polars as pl
from pydantic import BaseModel, TypeAdapter, ValidationError

from dyelot.store.layout import Layout
from dyelot.store.schemas import SCHEMAS, is_readable_parquet, scan_with_schema

Status = Literal["running", "completed", "failed", "interrupted", "undone"]
_AFTER_REPAIR = "rows_after_repair"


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
    source_ids: list[str] = []
    file_ids: list[str] = []
    """Hashes of its sources, and of the files that they stood for. Neither is published."""
    undoable: bool = True
    """False once a repair has made up for rows of it that were lost."""

    def end(self, status: Status, message: str | None = None) -> None:
        """Note that it is over."""
        self.status = status
        self.finished = dt.datetime.now(dt.UTC)
        self.message = message or None

    @property
    def day(self) -> dt.date:
        """The run's date, or the day on which it started if it has no date."""
        return self.date or self.started.date()

    @property
    def is_dated_by_its_start(self) -> bool:
        """Whether its date may be just the day on which it ran, in some time zone."""
        return abs(self.day - self.started.date()) <= dt.timedelta(1)

    @property
    def stored_rows(self) -> int:
        """How many rows its log should have: all that it read, unless a repair found otherwise."""
        return int(self.settings.get(_AFTER_REPAIR, self.computed + self.reused))

    def set_stored_rows(self, count: int) -> None:
        self.settings[_AFTER_REPAIR] = count

    def mark_not_undoable(self, *, stored_rows: int | None = None) -> None:
        """Note that a repair has merged its rows with other runs', so it cannot be undone."""
        self.undoable = False
        if stored_rows is not None:
            self.set_stored_rows(stored_rows)


_RUNS = TypeAdapter(list[Run])


def read_ledger(path: Path) -> list[Run]:
    """Return the runs, oldest first."""
    return _RUNS.validate_json(path.read_bytes()) if path.exists() else []


def readable_ledger(layout: Layout) -> list[Run]:
    """Return the runs, or none if the ledger is damaged."""
    try:
        return read_ledger(layout.ledger)
    except ValidationError:
        return []


def write_ledger(path: Path, runs: list[Run]) -> None:
    """Write the runs."""
    path.write_bytes(_RUNS.dump_json(runs))


def runs_table(runs: list[Run]) -> pl.DataFrame:
    """Return the public `runs` table."""
    schema = SCHEMAS["runs"]
    columns = {name: [getattr(run, name) for run in runs] for name in schema}
    columns["settings"] = [json.dumps(run.settings) if run.settings else None for run in runs]
    return pl.DataFrame(columns, schema)


def published_runs(layout: Layout) -> list[Run]:
    """Return the ledger that the `runs` table was made of, or no runs if that cannot be read."""
    if not is_readable_parquet(layout.table_file("runs")):
        return []
    table = scan_with_schema(SCHEMAS["runs"], [layout.table_file("runs")]).collect()
    runs = []
    for number, row in enumerate(table.iter_rows(named=True)):
        row["settings"] = json.loads(row["settings"] or "{}")
        runs.append(Run(number=number, **{k: v for k, v in row.items() if v is not None}))
    return runs
