"""What a run reports when it ends, to a terminal and to Prefect alike."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from dyelot.errors import Failure
from dyelot.io.urls import redact_text

STALE = (
    "The trends and the report are stale: items, sales or stock have changed. Run `dyelot trends` "
    "or `dyelot report`."
)


@dataclass
class Summary:
    """What a flow returns. The counts are those of its row in `runs`."""

    title: str
    store: str
    run_id: str = ""
    computed: int = 0
    reused: int = 0
    failed: int = 0
    facts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What the user should know, and may want to act on."""
    parts: list["Summary"] = field(default_factory=list)
    """A job's steps."""
    failures: list[Failure] = field(default_factory=list)
    """What failed without failing the run, counted by reason."""

    @classmethod
    def of(cls, title: str, store: str, parts: list["Summary"]) -> "Summary":
        """Sum up several runs."""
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
        self.facts = {name: redact_text(value) for name, value in self.facts.items()}
        self.notes = [redact_text(note) for note in self.notes]

    def drop_stale_note(self) -> None:
        """Take back the note that they are stale."""
        self.notes = [note for note in self.notes if note != STALE]
        for part in self.parts:
            part.drop_stale_note()

    def markdown(self) -> str:
        """Render for a Prefect artifact. Users' text is escaped, so that it stays text."""
        rows = [
            f"| {escape_markdown(name)} | {escape_markdown(value)} |"
            for name, value in self.facts.items()
        ]
        notes = [f"- {escape_markdown(note)}" for note in self.notes]
        return "\n".join(
            [f"# {escape_markdown(self.title)}", "", "| | |", "|---|---|", *rows, "", *notes]
        )


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&!#\n]", lambda found: f"&#{ord(found[0])};", text)


def describe_counts(computed: int, reused: int, failed: int) -> str:
    """Spell what became of a run's photos, spectra or lines."""
    return f"{computed:,} computed, {reused:,} reused, {failed:,} failed"


def pluralise(count: int, noun: str, plural: str = "") -> str:
    """Spell a count with its noun: "1 photo", "2,048 photos"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {plural or noun + 's'}"


def join_words(words: Sequence[str], conjunction: str) -> str:
    """Spell some words as a list: "style, price and stock"."""
    *others, last = words
    return f"{', '.join(others)} {conjunction} {last}" if others else last
