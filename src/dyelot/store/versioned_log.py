"""A log of small tables that users supply again and again, such as a colour card."""

import polars as pl
import xxhash

from dyelot.store.log import Log
from dyelot.store.schemas import Schema
from dyelot.store.transaction import Transaction


class VersionedLog:
    """Stores each distinct table once. A table's *version* is the hash of its rows."""

    def __init__(self, folder: str, schema: Schema) -> None:
        self._columns = list(schema)
        self.log = Log(folder, {"version": pl.String(), "place": pl.UInt32(), **schema})
        """Every version's rows. `place` is a row's position within its version."""

    def add(self, changes: Transaction, rows: pl.DataFrame) -> str:
        """Add a user's small table, such as a colour card, to the log at the next commit.

        Returns the table's version: the hash of its rows. Each version is stored only once, with
        each row's position in the column `place`.
        """
        rows = rows.select(self._columns)
        version = xxhash.xxh3_64_hexdigest(rows.write_csv().encode())
        if self.log.scan(changes).filter(version=version).head(1).collect().is_empty():
            self.log.add(
                changes, rows.with_row_index("place").with_columns(version=pl.lit(version))
            )
            self.log.compact(changes)
        return version

    def read(self, changes: Transaction, version: str) -> pl.DataFrame:
        """Return the stored table whose hash is `version`, with its rows in their original order.

        The result is empty if the log has lost that table.
        """
        # `place` is a row's position in the table as it was added.
        rows = self.log.scan(changes).filter(version=version).sort("place", maintain_order=True)
        return rows.select(self._columns).collect()
