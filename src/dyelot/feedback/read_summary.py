"""Report how an input file was read, so that users can check it against their own system."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dyelot.feedback.summary import pluralise

_MAX_FILES_DESCRIBED = 5  # in one summary


@dataclass
class ReadSummary:
    """A report on how one input file or folder was read, for the run's summary.

    It may quote column headers, but never a customer's details.
    """

    name: str
    dialect: str = ""
    """The export format that was recognised, such as "Shopify's orders"."""
    columns: dict[str, str] = field(default_factory=dict)
    """For each field, the column that it was read from, or how it was calculated."""
    unused: list[str] = field(default_factory=list)
    """The headers of columns that were not read, although they look relevant."""
    left_out: dict[str, int] = field(default_factory=dict)
    """The number of skipped rows, by the reason for skipping them."""
    totals: dict[str, str] = field(default_factory=dict)
    """Totals and other figures about the file, by their titles in the summary."""
    notes: list[str] = field(default_factory=list)
    toml: str = ""
    """The reading with which the file was read, as a section of a job's config."""
    is_new_reading: bool = False
    """Whether the reading was proposed for this file, and not stored by an earlier load."""

    def leave_out(self, cause: str, rows: int) -> None:
        """Record that `rows` rows were skipped, and why.

        `cause` completes a phrase that starts with the count: "as subtotals" gives "3 rows as
        subtotals".
        """
        if rows:
            self.left_out[cause] = self.left_out.get(cause, 0) + rows

    def facts(self) -> dict[str, str]:
        """Return the summary's rows on how this file was read, by title, without any empty rows."""
        causes = (f"{pluralise(rows, 'row')} {cause}" for cause, rows in self.left_out.items())
        origin = "new for this header" if self.is_new_reading else "stored by an earlier load"
        facts = {
            "Read as": self.dialect,
            "Reading": origin if self.toml else "",
            "Columns": "; ".join(f"{name}: {column}" for name, column in self.columns.items()),
            "Not used": ", ".join(self.unused),
            "Left out": "; ".join(causes),
            **self.totals,
        }
        return {title: text for title, text in facts.items() if text}


def combine_read_summaries(summaries: Sequence[ReadSummary]) -> tuple[dict[str, str], list[str]]:
    """Return the summary's rows (facts) and notes on how all the files of a load were read.

    If there are several files, each row's title gets its file's number, and only the first few
    files' rows are included.
    """
    notes = [note for summary in summaries for note in summary.notes]
    if len(summaries) == 1:
        return summaries[0].facts(), notes
    facts = {}
    for number, summary in enumerate(summaries[:_MAX_FILES_DESCRIBED], start=1):
        facts[f"File {number}"] = summary.name
        facts |= {f"{title} ({number})": text for title, text in summary.facts().items()}
    if len(summaries) > _MAX_FILES_DESCRIBED:
        facts["More files"] = (
            f"{len(summaries) - _MAX_FILES_DESCRIBED:,} not shown. To see how one of them is read, "
            "run the command on that file with --dry-run."
        )
    return facts, notes
