"""The summary that a finished run shows in the terminal and in Prefect, and text helpers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from dyelot.errors import Failure
from dyelot.io.urls import redact_text

STALE_TRENDS_NOTE = (
    "The trends and the report are stale: items, sales or stock have changed since they were "
    "made. Run `dyelot trends` or `dyelot report` to update them."
)


@dataclass
class Summary:
    """The result of a run, which every flow returns and which is shown to the user.

    `computed`, `reused` and `failed` are the same counts as in the run's row of the `runs` table.
    """

    title: str
    store: str
    run_id: str = ""
    computed: int = 0
    reused: int = 0
    failed: int = 0
    facts: dict[str, str] = field(default_factory=dict)
    """The rows of the summary's table: the text of each row, by its title."""
    notes: list[str] = field(default_factory=list)
    """Warnings and advice that the user may want to act on."""
    parts: list["Summary"] = field(default_factory=list)
    """For a job, the summaries of its steps."""
    failures: list[Failure] = field(default_factory=list)
    """Failures that did not stop the run, such as unreadable photos, counted by reason."""

    @classmethod
    def combine(cls, title: str, store: str, parts: list["Summary"]) -> "Summary":
        """Combine the summaries of several runs, such as a job's steps, and add up their counts."""
        return cls(
            title,
            store,
            computed=sum(part.computed for part in parts),
            reused=sum(part.reused for part in parts),
            failed=sum(part.failed for part in parts),
            facts={part.title: f"run {part.run_id}" for part in parts},
            parts=parts,
        )

    def __post_init__(self) -> None:
        """Redact secrets, such as tokens in URLs, from the summary's rows (`facts`) and notes."""
        self.facts = {name: redact_text(value) for name, value in self.facts.items()}
        self.notes = [redact_text(note) for note in self.notes]

    def drop_stale_note(self) -> None:
        """Remove the note that the trends are out of date, from this summary and its steps'."""
        self.notes = [note for note in self.notes if note != STALE_TRENDS_NOTE]
        for part in self.parts:
            part.drop_stale_note()

    def to_markdown(self) -> str:
        """Return the summary as Markdown for a Prefect artifact, with all its text escaped."""
        rows = [
            f"| {escape_markdown(name)} | {escape_markdown(value)} |"
            for name, value in self.facts.items()
        ]
        notes = [f"- {escape_markdown(note)}" for note in self.notes]
        return "\n".join(
            [f"# {escape_markdown(self.title)}", "", "| | |", "|---|---|", *rows, "", *notes]
        )


def escape_markdown(text: str) -> str:
    """Replace Markdown's special characters and newlines with HTML character references."""
    return re.sub(r"[\\`*_\[\]<>|&!#\n]", lambda match: f"&#{ord(match[0])};", text)


def describe_counts(computed: int, reused: int, failed: int) -> str:
    """Format a run's counts of photos, spectra or lines: "5 computed, 2 reused, 0 failed"."""
    return f"{computed:,} computed, {reused:,} reused, {failed:,} failed"


def pluralise(count: int, noun: str, plural: str = "") -> str:
    """Format a count with its noun in the singular or plural: "1 photo", "2,048 photos".

    `plural` is needed only if the plural is not the noun followed by "s".
    """
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {plural or noun + 's'}"


def join_words(words: Sequence[str], conjunction: str) -> str:
    """Join one or more words with commas and a conjunction: "style, price and stock"."""
    *others, last = words
    return f"{', '.join(others)} {conjunction} {last}" if others else last
