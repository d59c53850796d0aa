"""What every load does, whatever its kind."""

import datetime as dt
from collections.abc import Sequence
from contextlib import ExitStack

from dyelot.feedback.reading import describe_readings
from dyelot.feedback.summary import Summary
from dyelot.io.urls import redact_url
from dyelot.pipeline.loads import KINDS
from dyelot.pipeline.loads.kind import Load, LoadKind, Work
from dyelot.pipeline.loads.source_ids import file_ids, source_id
from dyelot.settings import Settings
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer, open_and_mirror


def run_load(
    kind: LoadKind,
    settings: Settings,
    work: Work | None = None,
    date: dt.date | None = None,
    *,
    dated: bool = True,
) -> Summary:
    """Open the store, do one load and publish its tables.

    Without `dated`, the `date` is only that of the run, and says nothing of its source's age.
    """
    with open_and_mirror(settings, create=kind.has_source()) as writer:
        return load_into(writer, kind, settings, work, date, dated=dated)


def dry_run(kind: LoadKind, settings: Settings) -> Summary:
    """Say how a source would be read."""
    with ExitStack() as cleanup:
        facts, notes = describe_readings(kind.preview(settings, cleanup))
    return Summary(f"{kind.title}, a dry run: nothing is changed", "", facts=facts, notes=notes)


def load_into(
    writer: Writer,
    kind: LoadKind,
    settings: Settings,
    work: Work | None,
    date: dt.date | None,
    *,
    dated: bool = True,
    publish: bool = True,
) -> Summary:
    """Do one load on an open store."""
    with (
        ExitStack() as cleanup,
        writer.run(
            kind.name,
            name=kind.series(settings),
            date=date or settings.today(),
            source=", ".join(map(redact_url, kind.sources(settings))) or None,
        ) as run,
    ):
        run.source_ids = [source_id(source, settings) for source in kind.sources(settings)]
        run.file_ids = sorted(file_ids(kind.sources(settings), settings))
        load = Load(writer, run, settings, work, dated=dated and date is not None, cleanup=cleanup)
        kind.load(load)
        if publish:
            load.notes += kind.publish(writer, [run])
            kind.review(load)
        else:
            kind.check(load)
    return writer.summary(run, kind.title, load.facts, load.notes)


def republish(writer: Writer, runs: Sequence[Run]) -> list[str]:
    """Stage the tables that some runs bear on. Kinds that share their tables publish them once."""
    loads = [run for run in runs if run.kind in KINDS]
    notes = []
    for publish in dict.fromkeys(KINDS[run.kind].publish for run in loads):
        notes += publish(writer, [run for run in loads if KINDS[run.kind].publish == publish])
    return notes
