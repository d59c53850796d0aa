"""Terminal output: messages, tables and progress. Data goes to stdout, and the rest to stderr."""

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

stdout_console = Console(markup=False, highlight=False, emoji=False)
stderr_console = Console(markup=False, highlight=False, emoji=False, stderr=True)

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_PROGRESS_LOG_INTERVAL_SECONDS = 10  # used when stderr is not a terminal
_REDIRECTED_WIDTH = 400  # characters per line when the output is a file or a pipe


def escape_control_characters(text: object) -> str:
    """Escape control characters, so that text from a user's files cannot control the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0]).strip("'"), str(text))


def print_message(message: str, style: str | None = None) -> None:
    """Print a message for the user on stderr, in an optional Rich style such as `red`."""
    stderr_console.print(escape_control_characters(message), style=style, soft_wrap=True)


def swatch(hex_code: str | None) -> Text:
    """Return a small block in the given colour for the terminal, or blank space for None."""
    return Text("    ", style=f"on {hex_code}" if hex_code else "")


def print_rows(
    rows: Iterable[Sequence[object]],
    header: Sequence[str] = (),
    *,
    console: Console = stdout_console,
) -> None:
    """Print rows as a table with aligned columns, by default on stdout."""
    table = Table(*header, box=None, show_header=bool(header), pad_edge=False)
    for row in rows:
        table.add_row(*map(_format_cell, row))
    for column in table.columns:
        column.overflow = "fold"
    console.print(table, width=None if console.is_terminal else _REDIRECTED_WIDTH, crop=False)


def _format_cell(value: object) -> Text | str:
    """Return a value as a table cell: Rich text as it is, None as blank, and the rest escaped."""
    if isinstance(value, Text):
        return value
    return "" if value is None else escape_control_characters(value)


def print_summary(summary: Summary) -> None:
    """Print a run's summary on stderr, after the summaries of its steps if it has any."""
    for part in summary.parts:
        print_summary(dataclasses.replace(part, store=""))
    print_message(summary.title, style="bold")
    # A job's facts only list its steps, whose summaries were printed above.
    run_facts = {} if summary.parts else summary.facts
    facts = run_facts | {"Run": summary.run_id, "Results": summary.store}
    width = max(map(len, facts))
    for name, value in facts.items():
        if value:
            print_message(f"  {name:{width}}  {value}")
    for note in summary.notes:
        print_message(f"  - {note}", style="yellow")


@contextmanager
def progress_bar(unit: str, total: int) -> Iterator[Advance]:
    """Show a progress bar with the rate and the time left, and yield a function that advances it.

    `unit` names what is counted, such as "photos". If stderr is not a terminal, a line of progress
    is printed at intervals instead.
    """
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
    )
    started = last_logged = time.monotonic()
    with Progress(
        *columns, console=stderr_console, transient=True, disable=not stderr_console.is_terminal
    ) as bar:
        task_id = bar.add_task(f"0/{total:,} {unit}", total=total)

        def advance(count: int) -> None:
            nonlocal last_logged
            bar.advance(task_id, count)
            now = time.monotonic()
            done = bar.tasks[0].completed
            rate = max(done / (now - started), 1e-9)
            text = f"{done:,.0f}/{total:,} {unit}, {rate:,.0f}/s"
            bar.update(task_id, description=text)
            if (
                not stderr_console.is_terminal
                and now - last_logged > _PROGRESS_LOG_INTERVAL_SECONDS
            ):
                last_logged = now
                print_message(f"{text}, {(total - done) / rate:,.0f} s left")

        yield advance
