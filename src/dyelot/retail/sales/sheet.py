"""A file of sales while it is being read."""

from dataclasses import dataclass

from dyelot.feedback.read_summary import ReadSummary
from dyelot.io.readers.table import Table
from dyelot.retail.sales.dialects.dialect import Dialect
from dyelot.settings import SalesSettings


@dataclass
class SalesSheet:
    """What each step of reading knows, and where it says what it found."""

    table: Table
    dialect: Dialect
    columns: dict[str, int]
    """The position of each field."""
    settings: SalesSettings
    reading: ReadSummary

    @property
    def name(self) -> str:
        return self.table.name

    def heading(self, field: str) -> str:
        return self.table.header[self.columns[field]]

    def is_settled(self, field: str) -> bool:
        """Whether the user or the vendor has said what a field's column is."""
        return field in self.settings.map or self.dialect.is_vendors

    def use(self, field: str, column: int, why: str = "") -> None:
        """Read a field from a column."""
        self.columns[field] = column
        self.explain(field, why)

    def explain(self, field: str, how: str = "") -> None:
        """Say which column is behind a field, and how it is read."""
        self.reading.columns[field] = f"{self.heading(field)!r} {how}".strip()

    def forget(self, field: str, why: str) -> None:
        """Leave a field's column unread after all."""
        self.reading.unused.append(f"{self.heading(field)!r} ({why})")
        del self.reading.columns[field]

    def note(self, text: str) -> None:
        self.reading.notes.append(f"{self.name}: {text}")
