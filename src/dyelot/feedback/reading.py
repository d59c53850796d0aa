"""How a file was read, in terms that its owner can check against their own system."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dyelot.feedback.summary import pluralise

_MOST_FILES = 5  # told one by one


@dataclass
class Reading:
    """What a reader made of one file or folder. It quotes headings, never a customer's details."""

    name: str
    dialect: str = ""
    """Such as "Shopify's orders"."""
    columns: dict[str, str] = field(default_factory=dict)
    """For each field, the column behind it, or how it was worked out."""
    unused: list[str] = field(default_factory=list)
    """Headings that were not read, though they look as if they might matter."""
    left_out: dict[str, int] = field(default_factory=dict)
    """How many rows, for each cause."""
    totals: dict[str, str] = field(default_factory=dict)
    """By their titles in the summary."""
    notes: list[str] = field(default_factory=list)

    def leave_out(self, cause: str, rows: int) -> None:
        """Count rows that do not reach the store. The cause follows a count: "as subtotals"."""
        if rows:
            self.left_out[cause] = self.left_out.get(cause, 0) + rows

    def facts(self) -> dict[str, str]:
        """Return the lines of a summary."""
        causes = (f"{pluralise(rows, 'row')} {cause}" for cause, rows in self.left_out.items())
        facts = {
            "Read as": self.dialect,
            "Columns": "; ".join(f"{name}: {column}" for name, column in self.columns.items()),
            "Not used": ", ".join(self.unused),
            "Left out": "; ".join(causes),
            **self.totals,
        }
        return {title: text for title, text in facts.items() if text}


def describe_readings(readings: Sequence[Reading]) -> tuple[dict[str, str], list[str]]:
    """Return the facts and the notes of a load's files. Several are told apart by a number."""
    notes = [note for reading in readings for note in reading.notes]
    if len(readings) == 1:
        return readings[0].facts(), notes
    facts = {}
    for number, reading in enumerate(readings[:_MOST_FILES], start=1):
        facts[f"File {number}"] = reading.name
        facts |= {f"{title} ({number})": text for title, text in reading.facts().items()}
    if len(readings) > _MOST_FILES:
        facts["More files"] = f"{len(readings) - _MOST_FILES:,}; --dry-run tells of any one"
    return facts, notes
