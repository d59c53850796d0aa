"""What a kind of load declares."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import polars as pl

from dyelot.feedback.reading import Reading, describe_readings
from dyelot.settings import Settings
from dyelot.store.damage import Damage
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer

if TYPE_CHECKING:
    from dyelot.products.catalogues.cache import PhotoCache
    from dyelot.spectral.spectra.choice import Choice
    from dyelot.spectral.spectra.datasets import Datasets, Reduced
    from dyelot.spectral.spectra.intake import Intake


class Work(Protocol):
    """The heavy work, which `dyelot.tasks` does in batches. So no kind imports Prefect."""

    def measure_photos(
        self, locations: pl.Series, cache: "PhotoCache", settings: Settings
    ) -> pl.DataFrame: ...

    def reduce_spectra(
        self,
        run: Run,
        datasets: "Datasets",
        intake: "Intake",
        choices: Sequence["Choice"],
        settings: Settings,
    ) -> "Reduced": ...


@dataclass
class Load:
    """A load under way."""

    writer: Writer
    run: Run
    settings: Settings
    work: Work | None
    """Only a flow has any to give."""
    dated: bool
    """Whether the run's date is known to be its source's. If not, it is only the day of loading."""
    cleanup: ExitStack
    """Deletes the downloaded copies of the source files when the load ends."""
    facts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """Both go into the run's summary."""

    def tell(self, readings: Sequence[Reading]) -> None:
        """Put how the source was read into the summary."""
        facts, notes = describe_readings(readings)
        self.facts |= facts
        self.notes += notes


@dataclass(frozen=True, kw_only=True)
class LoadKind:
    """A kind of load. One that stands in `KINDS` has jobs, backfills, init, undo and repair."""

    name: str
    """Of its runs, and of its section of the settings. Its sources are that section's `source`."""
    title: str
    dated_settings: tuple[str, ...] = ()
    """Those of its section that may hold `{date}`."""
    for_job: Callable[[Settings, bool], Settings] = lambda settings, dated: settings
    """Adapts the settings for a job, given whether its source has `{date}`."""
    series: Callable[[Settings], str | None] = lambda settings: None
    """Names the feed or dataset that a load belongs to."""
    headings: Mapping[str, str] = field(default_factory=dict)
    """The usual column names of its fields, by which `init` finds a table's header."""
    recognise: Callable[[Path, Sequence[str]], float] = lambda path, header: 0
    """Says from 0 to 1 how sure it is that a path, with that header if any, is a source for it."""

    preview: Callable[[Settings, ExitStack], list[Reading]] = lambda settings, cleanup: []
    """Reads the source as `load` would, with no store and no heavy work, for `--dry-run`."""
    load: Callable[[Load], None]
    """Reads the source, and stages what was measured in the kind's logs."""
    logs: tuple[str, ...]
    """Its folders under `_private/`."""
    rebuild: Callable[[Writer, Damage], list[str]]
    """Makes up for lost files of its logs from the public tables. Returns notes for the user."""
    publish: Callable[[Writer, Sequence[Run]], list[str]]
    """Derives the tables that some runs bear on from the logs. Returns notes for the user."""
    review: Callable[[Load], None] = lambda load: None
    """Adds to the summary what can only be said once the tables are derived."""
    check: Callable[[Load], None] = lambda load: None
    """Raises for what `publish` would refuse, where that is put off to the end of a backfill."""

    def sources(self, settings: Settings) -> tuple[str, ...]:
        """Return the files, folders or URLs that the settings name for this kind."""
        source: str | tuple[str, ...] | None = getattr(getattr(settings, self.name), "source", None)
        return (source,) if isinstance(source, str) else source or ()

    def has_source(self) -> bool:
        """Whether it reads anything but the store."""
        return hasattr(getattr(Settings(), self.name), "source")

    def takes_several(self) -> bool:
        """Whether its `source` is a list."""
        return isinstance(getattr(Settings(), self.name).source, tuple)
