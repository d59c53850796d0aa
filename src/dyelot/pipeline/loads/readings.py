"""Keep each feed's readings with its runs in the ledger, so that `undo` takes them back too."""

from collections.abc import Iterable

from dyelot.io.readings.feed_readings import FeedReadings
from dyelot.io.readings.reading import Reading
from dyelot.io.readings.vocabulary import load_vocabulary
from dyelot.settings import FeedSettings
from dyelot.store.ledger import Run

_KEY = "readings"  # in a run's settings


def feed_readings(kind: str, options: FeedSettings, runs: Iterable[Run] = ()) -> FeedReadings:
    """Return the readings that these runs have stored for a feed, with the flags in `options`."""
    changes = [
        change
        for run in runs
        if (run.kind, run.name, run.status) == (kind, options.feed, "completed")
        for change in run.settings.get(_KEY, ())
    ]
    flags = Reading.from_settings(options)
    return FeedReadings(load_vocabulary(kind), flags, changes, reset=options.reset_reading)


def store_readings(run: Run, readings: FeedReadings) -> None:
    """Record in a run what it has changed in its feed's readings, if anything."""
    if readings.changes:
        run.settings[_KEY] = [
            change.model_dump(mode="json", exclude_defaults=True) for change in readings.changes
        ]
