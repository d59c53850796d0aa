"""What people see in the terminal. Data goes to stdout, and everything else to stderr."""

import dataclasses
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from dyelot.feedback.progress import Advance
from dyelot.feedback.summary import Summary

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

_LOG_SECONDS = 10  # between lines of progress, where stderr is a log and no terminal


def printable(text: object) -> str:
    """Spell out control characters, so that users' text cannot steer the terminal."""
    return re.sub(
        r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]",
        lambda found: ascii(found[0])[1:-1],
        str(text),
    )


def say(message: str, style: str | None = None) -> None:
    """Tell the user something."""
    err.print(printable(message), style=style, soft_wrap=True)


def swatch(code: str | None) -> Text:
    """Return a patch of colour."""
    return Text("    ", style=f"on {code}" if code else "")


def print_rows(
    rows: Iterable[Sequence[object]], header: Sequence[str] = (), *, to: Console = out
) -> None:
    """Print aligned columns."""
    table = Table(*header, box=None, show_header=bool(header), pad_edge=False)
    for row in rows:
        table.add_row(
            *(c if isinstance(c, Text) else printable("" if c is None else c) for c in row)
        )
    for column in table.columns:
        column.overflow = "fold"
    to.print(table, width=None if to.is_terminal else 400, crop=False)


def print_summary(summary: Summary) -> None:
    """Close a run: what it did, what to know, and where the results are."""
    for part in summary.parts:
        print_summary(dataclasses.replace(part, store=""))
    say(summary.title, style="bold")
    facts = {
        **({} if summary.parts else summary.facts),
        "Run": summary.run_id,
        "Results": summary.store,
    }
    width = max(map(len, facts))
    for name, value in facts.items():
        if value:
            say(f"  {name:{width}}  {value}")
    for note in summary.notes:
        say(f"  - {note}", style="yellow")


@contextmanager
def progress_bar(unit: str, total: int) -> Iterator[Advance]:
    """Show how far a stage is, how fast it goes and how long is left."""
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
    )
    began = logged = time.monotonic()
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        stage = bar.add_task(f"0/{total:,} {unit}", total=total)

        def advance(count: int) -> None:
            nonlocal logged
            bar.advance(stage, count)
            now, done = time.monotonic(), bar.tasks[0].completed
            rate = max(done / (now - began), 1e-9)
            text = f"{done:,.0f}/{total:,} {unit}, {rate:,.0f}/s"
            bar.update(stage, description=text)
            if not err.is_terminal and now - logged > _LOG_SECONDS:
                logged = now
                say(f"{text}, {(total - done) / rate:,.0f} s left")

        yield advance
