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

_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_LOG_SECONDS = 10  # between lines of progress, where stderr is a log and no terminal
_UNWRAPPED = 400  # columns, where the output is a file or a pipe


def printable(text: object) -> str:
    """Spell out control characters, so that users' text cannot steer the terminal."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0]).strip("'"), str(text))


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
        table.add_row(*map(_cell, row))
    for column in table.columns:
        column.overflow = "fold"
    to.print(table, width=None if to.is_terminal else _UNWRAPPED, crop=False)


def _cell(value: object) -> Text | str:
    if isinstance(value, Text):
        return value
    return "" if value is None else printable(value)


def print_summary(summary: Summary) -> None:
    """Close a run: what it did, what to know, and where the results are."""
    for part in summary.parts:
        print_summary(dataclasses.replace(part, store=""))
    say(summary.title, style="bold")
    own = {} if summary.parts else summary.facts  # a job's only name its parts
    facts = own | {"Run": summary.run_id, "Results": summary.store}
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
            now = time.monotonic()
            done = bar.tasks[0].completed
            rate = max(done / (now - began), 1e-9)
            text = f"{done:,.0f}/{total:,} {unit}, {rate:,.0f}/s"
            bar.update(stage, description=text)
            if not err.is_terminal and now - logged > _LOG_SECONDS:
                logged = now
                say(f"{text}, {(total - done) / rate:,.0f} s left")

        yield advance
