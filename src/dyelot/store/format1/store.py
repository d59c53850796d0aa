"""Read a store of format 1. That format's manifest lists no files, so they are found by name."""

from functools import cached_property
from pathlib import Path

import polars as pl

from dyelot.store.layout import Layout
from dyelot.store.ledger import Run, read_ledger_or_empty, read_published_runs
from dyelot.store.log import batches_in
from dyelot.store.manifest import Manifest
from dyelot.store.schemas import SCHEMAS, is_readable_parquet, scan_with_schema
from dyelot.store.shards import shard_filters

_TEXT, _FLOAT, _INT32, _KEY = pl.String(), pl.Float64(), pl.Int32(), pl.Binary()
_LAB_COLUMNS = dict.fromkeys(("lab_l", "lab_a", "lab_b"), _FLOAT)
_NAME_COLUMNS = dict.fromkeys(("family", "shade", "name"), _TEXT)
_PHOTO = pl.Struct({"image": _TEXT, "key": _KEY, "reason": _TEXT, "detail": _TEXT})

LOGS: dict[str, dict[str, pl.DataType]] = {
    "records": {
        **{"feed": _TEXT, "item_id": _TEXT, "run": _INT32},
        **dict.fromkeys(("category", "title", "label"), _TEXT),
        **dict.fromkeys(("launched", "ended"), pl.Date()),
        **{"skus": pl.List(_TEXT), "photos": pl.List(_PHOTO), "recipe": _TEXT},
    },
    "colours": {
        **{"key": _KEY, "rank": pl.UInt8(), "reason": _TEXT, "detail": _TEXT, "flags": _TEXT},
        **{"multicolour": pl.Boolean(), "main": pl.Boolean(), "share": _FLOAT, "hex": _TEXT},
        **_LAB_COLUMNS,
        **_NAME_COLUMNS,
        "evidence": pl.Binary(),
    },
    "sightings": {"location": _TEXT, "stamp": _TEXT, "recipe": _TEXT, "key": _KEY, "run": _INT32},
    "thumbnails": {"key": _KEY, "jpeg": pl.Binary()},
    "corrections": {
        "feed": _TEXT,
        "run": _INT32,
        "sku": _TEXT,
        "hex": _TEXT,
        **_LAB_COLUMNS,
        **_NAME_COLUMNS,
    },
    "sales/pointers": {
        **{"feed": _TEXT, "run": _INT32, "file": _INT32, "source": _TEXT, "overlap": _TEXT},
        **{"date": pl.Date(), "digest": pl.UInt64(), "batch": _TEXT},
        **dict.fromkeys(("lines", "with_id", "cancelled"), pl.Int64()),
    },
}
"""The schema of each private log in format 1, by the log's folder."""
NAMING_VERSION = "31de6b6bc628a76a"
"""The version of the only colour family model that was released with format 1."""


def is_format_1(layout: Layout, manifest: Manifest | None) -> bool:
    """Return whether a store that may be damaged is of format 1.

    A `runs` table with a `settings` column shows a later format. Otherwise the manifest decides.
    Without a manifest, the store is of format 1 if its `runs` table is readable.
    """
    runs = layout.table_file("runs")
    has_runs = is_readable_parquet(runs)
    if has_runs and "settings" in pl.scan_parquet(runs, glob=False).collect_schema():
        return False
    return manifest.format == 1 if manifest else has_runs


class OldStore:
    """A read-only view of a format 1 store, which may be damaged.

    Files that cannot be read are skipped when a table or log is scanned.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    @cached_property
    def series(self) -> set[str]:
        """The names of the store's feeds and datasets."""
        return {run.name for run in self.runs if run.name}

    def table_files(self, table: str) -> list[Path]:
        """Return the paths of a published table's files, including unreadable files."""
        return [self.layout.root / name for name in self.layout.usual_files(table, self.series, {})]

    def log_files(self, log: str) -> list[Path]:
        """Return the paths of an internal log's files, including unreadable files."""
        return batches_in(self.layout, self.layout.private / log)

    def table(self, table: str) -> pl.LazyFrame:
        """Scan the readable files of a published table, with the table's current schema."""
        return scan_with_schema(
            SCHEMAS[table], [*filter(is_readable_parquet, self.table_files(table))]
        )

    def log(self, log: str) -> pl.LazyFrame:
        """Scan the readable files of an internal log, with the log's format 1 schema."""
        return scan_with_schema(LOGS[log], [*filter(is_readable_parquet, self.log_files(log))])

    @cached_property
    def ledger(self) -> list[Run]:
        """The runs in the internal run history, or an empty list if that file cannot be read."""
        return read_ledger_or_empty(self.layout)

    @cached_property
    def published_runs(self) -> list[Run]:
        """The runs in the published `runs` table, or an empty list if it cannot be read."""
        return read_published_runs(self.layout)

    @property
    def runs(self) -> list[Run]:
        """The store's runs, from the internal run history or the `runs` table if that has more."""
        return max(self.ledger, self.published_runs, key=len)

    def has_unknown_runs(self) -> bool:
        """Return whether the store has data from runs that are missing from its run history.

        Either the store has tables but no runs at all, or its logs of catalogue items
        (`records`) or of sales have rows from a later run than the last known one.
        """
        if not self.runs:
            return any(self.layout.root.glob("*/*.parquet"))
        run_numbers = pl.concat(
            self.log(log).select("run") for log in ("records", "sales/pointers")
        )
        return (run_numbers.max().collect().item() or 0) >= len(self.runs)

    def loads(self, kind: str) -> list[Run]:
        """Return the completed runs of one kind, such as "sales". Only their data is in use."""
        return [run for run in self.runs if run.kind == kind and run.status == "completed"]

    def has_stale_trends(self) -> bool:
        """Return whether the store has trends, and another run has completed since they were made.

        An undo rebuilds the trends, so they are also current if the last completed run is an undo.
        """
        completed_kinds = [run.kind for run in self.runs if run.status == "completed"]
        return "trends" in completed_kinds and completed_kinds[-1] not in ("trends", "undo")

    def photos(self) -> pl.LazyFrame:
        """Return a row for each photo in `records`, the log of the items in loaded catalogues.

        Each row includes the `item_id`, the photo's path or URL (`image`), its hash (`key`) and the
        hash of the palette settings (`recipe`).
        """
        records = self.log("records").select("item_id", "recipe", "photos")
        return records.explode("photos").unnest("photos")

    def weights_file(self, calibration: Run) -> Path:
        """Return the path of the model weights that a calibration run saved.

        The file does not exist if the calibration brought no improvement. After a reset it holds an
        empty model.
        """
        return self.layout.private / "calibrations" / f"{calibration.number}.npz"

    def calibration_with_weights(self) -> Run | None:
        """Return the latest calibration since the last reset that has a weights file, if any.

        A calibration is a run that tunes the colour naming model to a retailer's labels.
        """
        for run in reversed(self.loads("calibrate")):
            if is_reset(run):
                break
            if self.weights_file(run).exists():
                return run
        return None

    def has_lost_weights(self) -> bool:
        """Return whether a calibration appears to have named colours, but its weights are missing.

        A calibration tunes the colour naming model to a retailer's labels. It saves no weights if
        it brings no improvement, so a missing file alone proves nothing. Weights count as lost if:

        - a published colour has another colour family than the untuned model gave it, or
        - the `colours` log, which is needed for that comparison, is gone.
        """
        calibrations = self.loads("calibrate")
        if not calibrations or is_reset(calibrations[-1]) or self.calibration_with_weights():
            return False
        return not self.log_files("colours") or self.published_names["renamed"].any()

    @cached_property
    def published_names(self) -> pl.DataFrame:
        """The colour names in the `palettes` table, each linked to the photo that it came from.

        A calibration tunes the colour naming model to a retailer's labels, and the names that it
        gave are stored nowhere else. Besides a colour's names, each row has:

        - `key`: the hash of the photo.
        - `recipe`: the hash of the palette settings.
        - `renamed`: whether a calibration changed the colour's family, such as from blue to green.
        - `main`: whether this colour gives the item its colour family.
        """
        items = self.table("items").filter(colour_source="photo")
        return pl.concat(
            self._published_names_of_shard(items, shard) for shard in shard_filters(items)
        )

    def _published_names_of_shard(self, items: pl.LazyFrame, shard: pl.Expr) -> pl.DataFrame:
        """Return the rows of `published_names` for the range of item ids that `shard` selects.

        Each colour of an item's palette is linked to its photo's hash (`key`). `main` marks the
        first colour that equals the item's own, and `renamed` those whose colour family differs
        from the one that the untuned model gave.
        """
        items = items.filter(shard).select(
            "item_id", "image", item_colour=pl.struct("family", "hex")
        )
        photos = self.photos().filter(shard).select("item_id", "image", "key", "recipe").unique()
        colours = self.log("colours").select(
            "key", "rank", "hex", "share", uncalibrated_family="family"
        )
        palettes = self.table("palettes").filter(shard).cast({"rank": pl.UInt8})
        # An image's name may have referred to several photos over time. The current photo is the
        # one whose colours all match the published palette.
        photo_id = ["item_id", "key"]
        is_item_colour = pl.struct("family", "hex") == pl.col("item_colour")
        return (
            items.join(photos, on=["item_id", "image"])
            .join(colours, on="key")
            .join(palettes, on=["item_id", "rank", "hex", "share"], how="left")
            .filter(pl.col("family").is_not_null().all().over(photo_id))
            .select(
                *("item_id", "key", "recipe", "rank", "family", "shade", "name"),
                main=pl.col("rank") == pl.when(is_item_colour).then("rank").min().over(photo_id),
                renamed=pl.col("family") != pl.col("uncalibrated_family"),
            )
            .collect()
        )


def is_reset(calibration: Run) -> bool:
    """Return whether a calibration run was a reset, which restores the default colour naming.

    A reset is the only calibration that learns from zero items.
    """
    return calibration.computed == 0
