"""A log of exports that stores each day's rows only once. Sales and stock each have one.

A *chunk* is one export's rows for one date. It is stored in the *batch* file of the first export
that had it. Every export then has a *pointer* to each of its chunks. So a year-to-date file that
is loaded every night adds only its new days. Small batches are later merged, so that the
number of files does not grow with the number of nights. A batch never has two chunks of one date.
"""

import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from dyelot.store.ledger import Run
from dyelot.store.log import MAX_UNMERGED_BATCHES, SMALL_BATCH_BYTES, Log
from dyelot.store.schemas import SCHEMAS, conform, scan_with_schema
from dyelot.store.transaction import FAST_COMPRESSION
from dyelot.store.writer import Writer

_MERGED = "merged"  # what the name of a merged batch starts with, in place of a run's number


@dataclass(frozen=True, kw_only=True)
class ChunkLog:
    """The internal log of sales or stock exports, which stores each day's rows only once.

    A *chunk* is one export's rows for one date. A *batch* is a Parquet file of the chunks that were
    new in one export. A *pointer* is a row that says which batch holds one of an export's chunks.
    """

    table: str
    """The public table. It is also the kind of the loads, and their folder under `_private/`."""
    pointers: Log
    """A row for each chunk of each export, with its `feed`, `run`, `file`, `date` and `batch`."""
    chunk_key: tuple[str, ...]
    """The pointers' columns that are equal only if two chunks have the same rows."""
    size_column: str
    """The pointers' column that counts a chunk's rows."""
    by_month: bool = False
    """Whether an export has a batch for each month, as the public table has a file for each."""

    def add_export(
        self, writer: Writer, run: Run, file: int, rows: pl.LazyFrame, chunks: pl.LazyFrame
    ) -> int:
        """Add a sales or stock export to the next commit, and return how many of its rows were new.

        A *chunk* is the export's rows for one date. Only the chunks that this feed (series of
        exports) has not stored before are written, together in one batch file. Every chunk, new or
        not, gets a *pointer*: a row that says which batch file holds it.

        `file` numbers the export among those that `run` loads. `chunks` has a row for each date in
        `rows`, with the pointers' columns apart from `feed`, `run`, `file` and `batch`.
        """
        changes = writer.changes
        if file == 0:
            self._merge_small_batches(writer, run)
        batch = f"{run.number}-{file}" + self._month_suffix()
        key = list(self.chunk_key)
        stored = self.pointers.scan(changes).filter(feed=run.name).select(*key, "batch").unique(key)
        matched = chunks.join(stored, on=key, how="left", nulls_equal=True)
        pointers = matched.sort("date").collect(engine="streaming")
        new_chunks = pointers.filter(pl.col("batch").is_null()).with_columns(batch=batch)
        rows = conform(SCHEMAS[self.table], rows.with_columns(feed=pl.lit(run.name)))
        for (name,), own in new_chunks.group_by("batch"):
            is_own = pl.col("date").is_in(own["date"].implode())
            own_rows = rows if own.height == pointers.height else rows.filter(is_own)
            path = changes.stage(self._batch_target(writer, name))
            own_rows.sink_parquet(path, compression=FAST_COMPRESSION)
        pointers = pointers.with_columns(
            pl.col("batch").fill_null(batch), feed=pl.lit(run.name), run=run.number, file=file
        )
        self.pointers.add(changes, pointers)
        self.pointers.compact(changes)
        return int(new_chunks[self.size_column].sum())

    def _month_suffix(self) -> pl.Expr:
        """Return the end of the name of each chunk's batch."""
        return pl.col("date").dt.strftime("-%Y-%m") if self.by_month else pl.lit("")

    def _merge_small_batches(self, writer: Writer, run: Run) -> None:
        """Merge the small batches of a run's feed, if that saves enough files."""
        changes = writer.changes
        pointers = self.pointers.scan(changes)
        chunks = pointers.filter(feed=run.name).select("batch", "date").unique().collect()
        small = [
            batch
            for batch in chunks["batch"].unique()
            if changes.size_of(self._batch_target(writer, batch)) < SMALL_BATCH_BYTES
        ]
        # The different chunks of one date are numbered by `rank`, and go to different batches.
        moves = (
            chunks.filter(pl.col("batch").is_in(small))
            .sort("date", "batch")
            .with_columns(rank=pl.int_range(pl.len()).over("date"), month=self._month_suffix())
            .filter(
                (pl.n_unique("batch") - pl.n_unique("rank")).over("month") > MAX_UNMERGED_BATCHES
            )
            .with_columns(
                merged=pl.format(f"{_MERGED}-{uuid.uuid4().hex}-{{}}{{}}", "rank", "month")
            )
        )
        if moves.is_empty():
            return
        for (name,), own in moves.group_by("merged"):
            rows = self._scan_with_origins(writer, own).sort("date", maintain_order=True)
            path = changes.stage(self._batch_target(writer, name))
            rows.drop("rank").sink_parquet(path, compression=FAST_COMPRESSION)
        moved = pointers.join(moves.lazy(), on=["batch", "date"], how="left")
        self.pointers.replace(changes, moved.with_columns(batch=pl.coalesce("merged", "batch")))
        # An older batch of stock may span several months, of which only some have moved.
        staying = chunks.join(moves, on=["batch", "date"], how="anti")
        for batch in set(moves["batch"]) - set(staying["batch"]):
            changes.delete(self._batch_target(writer, batch))

    def active_pointers(self, writer: Writer) -> pl.LazyFrame:
        """Return the pointers of the loads that have neither failed nor been undone.

        A pointer is a row that says which file holds one day of one export.
        """
        active_runs = [run.number for run in writer.loads(self.table)]
        return self.pointers.scan(writer.changes).filter(pl.col("run").is_in(active_runs))

    def scan(self, writer: Writer, pointers: pl.DataFrame) -> pl.LazyFrame:
        """Return the stored sales or stock rows of the days that `pointers` lists.

        Each row of `pointers` gives a `date`, the `batch` file that holds that day's rows, and the
        `rank` of the export that they came from. A newer export has a higher rank. The result
        includes `rank`, so that the caller can choose between exports that overlap.
        """
        return self._scan_with_origins(writer, pointers).drop("origin")

    def _scan_with_origins(self, writer: Writer, pointers: pl.DataFrame) -> pl.LazyFrame:
        """Return the rows of `scan` with their `origin`, the batch that first held each of them."""
        targets = {b: self._batch_target(writer, b) for b in pointers["batch"].unique().sort()}
        found = writer.changes.pending_paths(targets.values())
        paths = {batch: found.get(target, target) for batch, target in targets.items()}
        # One scan of all the files opens only a few of them at a time.
        rows = self._scan_files([*paths.values()])
        # The range lets Polars skip row groups, before the join picks the exact dates.
        in_range = pl.col("date").is_between(pointers["date"].min(), pointers["date"].max())
        path = pl.col("batch").replace_strict({batch: str(path) for batch, path in paths.items()})
        ranks = pointers.lazy().select("date", "rank", "batch", path=path)
        rows = rows.filter(in_range).join(ranks, ["path", "date"], maintain_order="left")
        return rows.with_columns(origin=pl.coalesce("origin", "batch")).drop("path", "batch")

    def _scan_files(self, paths: list[Path]) -> pl.LazyFrame:
        """Scan batch files, with each row's `path`. Only merged batches have an `origin`."""
        return scan_with_schema({**SCHEMAS[self.table], "origin": pl.String()}, paths, "path")

    def publish_whole_batch(self, writer: Writer, pointers: pl.DataFrame, part: str) -> bool:
        """Stage a copy of a batch as a part of the table, if it has just the rows of `pointers`.

        Returns whether it did. A copy is much faster than writing the rows again.
        """
        if pointers["batch"].n_unique() > 1 or pointers["date"].is_duplicated().any():
            return False
        path = self.batch_file(writer, pointers["batch"][0])
        rows = pl.scan_parquet(path, glob=False)
        is_whole = rows.select(pl.len()).collect().item() == pointers[self.size_column].sum()
        if not is_whole or rows.collect_schema() != pl.Schema(SCHEMAS[self.table]):
            return False
        shutil.copyfile(path, writer.changes.stage(writer.layout.table_file(self.table, part)))
        return True

    def batch_file(self, writer: Writer, batch: str) -> Path:
        """Return the path from which to read a batch (a file of an export's new days).

        The path is a temporary one if the batch has not been committed yet.
        """
        target = self._batch_target(writer, batch)
        return writer.changes.pending_path(target) or target

    def rows_stored_by(self, writer: Writer, run: Run) -> dict[int, pl.DataFrame]:
        """Return the rows that a load stored, by the number of their export, without any pointers.

        These are the days that were new in each export.
        """
        files = writer.changes.files(self._batch_folder(writer))
        prefixes = (f"{run.number}-", _MERGED)
        names = {str(at): file.stem for file, at in files.items() if file.stem.startswith(prefixes)}
        if not names:
            return {}
        path, origin = pl.col("path"), pl.col("origin")
        rows = (
            self._scan_files([*map(Path, names)])
            .with_columns(origin.fill_null(path.replace_strict(names)))
            .filter(origin.str.starts_with(prefixes[0]))
            .collect()
            .filter(path == path.min().over("origin", "date"))  # a repair may have left a copy
        )
        exports = rows.drop("path").partition_by("origin", as_dict=True, include_key=False)
        return {int(name.partition("-")[2]): own for (name,), own in sorted(exports.items())}

    def drop_dangling_pointers(self, writer: Writer) -> dict[int, int]:
        """Remove the pointers to batch files that are lost, as the first step of a repair.

        A pointer is a row that says which batch file holds one day of one sales or stock export.
        Returns how many sales or stock rows each run still has, by the run's number.
        """
        changes = writer.changes
        pointers = self.pointers.scan(changes).collect()
        batches = pointers["batch"].unique()
        existing = [
            batch for batch in batches if changes.pending_path(self._batch_target(writer, batch))
        ]
        pointers = pointers.filter(pl.col("batch").is_in(existing))
        self.pointers.replace(changes, pointers)
        return dict(pointers.group_by("run").agg(pl.col(self.size_column).sum()).rows())

    def _batch_folder(self, writer: Writer) -> Path:
        return writer.layout.private / self.table / "batches"

    def _batch_target(self, writer: Writer, batch: str) -> Path:
        """Return the path that a batch (a file of an export's new days) has after the commit."""
        return self._batch_folder(writer) / f"{batch}.parquet"
