"""The ledger, which lists every run. A load's status there decides whether its rows are used."""

import datetime as dt
import json
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import polars as pl
from pydantic import BaseModel, TypeAdapter, ValidationError

from dyelot.errors import DamagedStoreError
from dyelot.store.layout import Layout
from dyelot.store.schemas import SCHEMAS, is_readable_parquet, scan_with_schema

Status = Literal["running", "completed", "failed", "interrupted", "undone"]
_ROWS_AFTER_REPAIR_KEY = "rows_after_repair"


class Run(BaseModel):
    """One entry in the store's ledger of runs: a load, or another command that wrote to the store.

    `number` is the run's position in the ledger, and rows in the private logs refer to the run by
    it. `computed`, `reused` and `failed` count the run's photos, spectra or lines.
    """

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
    """The name of the feed or dataset that the run loaded."""
    date: dt.date | None = None
    source: str | None = None
    message: str | None = None
    parent: str | None = None
    """The `run_id` of the backfill that this run was part of."""
    settings: dict[str, Any] = {}
    """The run's options that are needed to derive tables again, such as the trends' period."""
    source_ids: list[str] = []
    """Hashes of the run's sources, as the user gave them. They are not published."""
    file_ids: list[str] = []
    """Hashes of the files that the run's sources matched. They are not published."""
    path_ids: list[str] = []
    """Hashes of the paths of the local files that the run read, which no output may replace."""
    is_dated_export: bool = False
    """Whether the run was given its date, as when a job loads a source that has `{date}`."""
    is_job_step: bool = False
    versions: list[str] = []
    """Hashes of the content and the time of writing of stock files that have no dates."""
    digest: str | None = None
    """A hash of everything that a catalogue load read, to recognise a load that repeats it."""
    table_notes: list[str] = []
    """The notes on a catalogue load's tables, which a load that repeats it shows again."""
    undoable: bool = True
    """False once a repair has rebuilt rows of this run that were lost."""

    def end(self, status: Status, message: str | None = None) -> None:
        """Record that the run has ended now, with its final status and any error message."""
        self.status = status
        self.finished = dt.datetime.now(dt.UTC)
        self.message = message or None

    @property
    def day(self) -> dt.date:
        """The run's date, or the day on which it started if it has no date."""
        return self.date or self.started.date()

    @property
    def may_have_default_date(self) -> bool:
        """Whether the run's `date` may be a default, and not one that the user gave for the data.

        `date` is the day that the loaded data describes, and defaults to the day on which the run
        started. A default says nothing of how recent the data is, so callers ignore it. A
        difference of one day also counts, because the date may be in another time zone.
        """
        return abs(self.day - self.started.date()) <= dt.timedelta(1)

    @property
    def stored_rows(self) -> int:
        """The number of this run's rows that the store's internal log should hold.

        This is every row that the run read, whether new (`computed`) or already stored (`reused`),
        unless a repair has recorded another count.
        """
        return int(self.settings.get(_ROWS_AFTER_REPAIR_KEY, self.computed + self.reused))

    def set_stored_rows(self, count: int) -> None:
        """Record how many of this run's rows the store's internal log holds after a repair."""
        self.settings[_ROWS_AFTER_REPAIR_KEY] = count

    def mark_not_undoable(self, *, stored_rows: int | None = None) -> None:
        """Record that the run cannot be undone, because a repair merged its rows with other runs'.

        `stored_rows`, if given, is how many of this run's rows the store's internal log now holds.
        """
        self.undoable = False
        if stored_rows is not None:
            self.set_stored_rows(stored_rows)


_LEDGER_ADAPTER = TypeAdapter(list[Run])


def read_ledger(layout: Layout) -> list[Run]:
    """Return the runs in a store's ledger (its run history), oldest first, or [] if it has none."""
    layout.fetch([layout.ledger])
    return (
        _LEDGER_ADAPTER.validate_json(layout.ledger.read_bytes()) if layout.ledger.exists() else []
    )


def read_ledger_or_empty(layout: Layout) -> list[Run]:
    """Return the runs in a store's ledger (its run history), or [] if it is missing or corrupt."""
    try:
        return read_ledger(layout)
    except (ValidationError, DamagedStoreError):
        return []


def write_ledger(path: Path, runs: list[Run]) -> None:
    """Write the runs to a ledger file (a store's run history), as JSON."""
    path.write_bytes(_LEDGER_ADAPTER.dump_json(runs))


def runs_table(runs: list[Run]) -> pl.DataFrame:
    """Return the rows of the published `runs` table, one for each of these runs."""
    schema = SCHEMAS["runs"]
    columns = {name: [getattr(run, name) for run in runs] for name in schema}
    columns["settings"] = [json.dumps(run.settings) if run.settings else None for run in runs]
    return pl.DataFrame(columns, schema)


def read_published_runs(layout: Layout) -> list[Run]:
    """Return the runs in the published `runs` table, or an empty list if it cannot be read.

    The table is a copy of the internal ledger of runs without `source_ids` and `file_ids`, so it
    can replace a lost ledger.
    """
    with suppress(DamagedStoreError):
        layout.fetch([layout.table_file("runs")])
    if not is_readable_parquet(layout.table_file("runs")):
        return []
    table = scan_with_schema(SCHEMAS["runs"], [layout.table_file("runs")]).collect()
    runs = []
    for number, row in enumerate(table.iter_rows(named=True)):
        row["settings"] = json.loads(row["settings"] or "{}")
        runs.append(Run(number=number, **{k: v for k, v in row.items() if v is not None}))
    return runs
