"""What format 1 wrote. It had no manifest, so its files are known by their names."""

from functools import cached_property
from pathlib import Path

import polars as pl

from dyelot.store.layout import Layout
from dyelot.store.ledger import Run, published_runs, readable_ledger
from dyelot.store.log import batches_in
from dyelot.store.manifest import Manifest
from dyelot.store.schemas import SCHEMAS, is_readable_parquet, scan_with_schema
from dyelot.store.shards import shard_filters

_TEXT, _REAL, _RUN, _KEY = pl.String(), pl.Float64(), pl.Int32(), pl.Binary()
_LAB = dict.fromkeys(("lab_l", "lab_a", "lab_b"), _REAL)
_NAMES = dict.fromkeys(("family", "shade", "name"), _TEXT)
_PHOTO = pl.Struct({"image": _TEXT, "key": _KEY, "reason": _TEXT, "detail": _TEXT})

LOGS: dict[str, dict[str, pl.DataType]] = {
    "records": {
        **{"feed": _TEXT, "item_id": _TEXT, "run": _RUN},
        **dict.fromkeys(("category", "title", "label"), _TEXT),
        **dict.fromkeys(("launched", "ended"), pl.Date()),
        **{"skus": pl.List(_TEXT), "photos": pl.List(_PHOTO), "recipe": _TEXT},
    },
    "colours": {
        **{"key": _KEY, "rank": pl.UInt8(), "reason": _TEXT, "detail": _TEXT, "flags": _TEXT},
        **{"multicolour": pl.Boolean(), "main": pl.Boolean(), "share": _REAL, "hex": _TEXT},
        **_LAB,
        **_NAMES,
        "evidence": pl.Binary(),
    },
    "sightings": {"location": _TEXT, "stamp": _TEXT, "recipe": _TEXT, "key": _KEY, "run": _RUN},
    "thumbnails": {"key": _KEY, "jpeg": pl.Binary()},
    "corrections": {"feed": _TEXT, "run": _RUN, "sku": _TEXT, "hex": _TEXT, **_LAB, **_NAMES},
    "sales/pointers": {
        **{"feed": _TEXT, "run": _RUN, "file": _RUN, "source": _TEXT, "overlap": _TEXT},
        **{"date": pl.Date(), "digest": pl.UInt64(), "batch": _TEXT},
        **dict.fromkeys(("lines", "with_id", "cancelled"), pl.Int64()),
    },
}
NAMING_VERSION = "31de6b6bc628a76a"
"""That of the one family model which format 1 was released with."""


def is_format_1(layout: Layout, manifest: Manifest | None) -> bool:
    """Return whether a store that may be damaged is of format 1.

    The `runs` table decides if it can be read, since it has no `settings` column in format 1.
    """
    runs = layout.table_file("runs")
    has_runs = is_readable_parquet(runs)
    if has_runs and "settings" in pl.scan_parquet(runs, glob=False).collect_schema():
        return False
    return manifest.format == 1 if manifest else has_runs


class OldStore:
    """Whatever can be read of a store."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    @cached_property
    def series(self) -> set[str]:
        """The names of its feeds and datasets."""
        return {run.name for run in self.runs if run.name}

    def parts(self, table: str) -> list[Path]:
        """List a table's files, readable or not."""
        return [self.layout.root / n for n in self.layout.usual_files(table, self.series, {})]

    def batches(self, log: str) -> list[Path]:
        """List a log's files, readable or not."""
        return batches_in(self.layout.private / log)

    def table(self, table: str) -> pl.LazyFrame:
        return scan_with_schema(SCHEMAS[table], [*filter(is_readable_parquet, self.parts(table))])

    def log(self, log: str) -> pl.LazyFrame:
        return scan_with_schema(LOGS[log], [*filter(is_readable_parquet, self.batches(log))])

    @cached_property
    def ledger(self) -> list[Run]:
        return readable_ledger(self.layout)

    @cached_property
    def published_runs(self) -> list[Run]:
        return published_runs(self.layout)

    @property
    def runs(self) -> list[Run]:
        """The ledger, unless the `runs` table knows more."""
        return max(self.ledger, self.published_runs, key=len)

    def has_unknown_runs(self) -> bool:
        """Whether it has tables without any run, or private rows of runs after the last known."""
        if not self.runs:
            return any(self.layout.root.glob("*/*.parquet"))
        numbers = pl.concat(self.log(log).select("run") for log in ("records", "sales/pointers"))
        return (numbers.max().collect().item() or 0) >= len(self.runs)

    def loads(self, kind: str) -> list[Run]:
        """Return the runs of a kind that count."""
        return [run for run in self.runs if run.kind == kind and run.status == "completed"]

    def has_stale_trends(self) -> bool:
        """Whether anything was loaded since the trends were made, by their own run or an undo."""
        done = [run.kind for run in self.runs if run.status == "completed"]
        return "trends" in done and done[-1] not in ("trends", "undo")

    def photos(self) -> pl.LazyFrame:
        """Return each photo of each record, with `item_id` and `recipe`."""
        records = self.log("records").select("item_id", "recipe", "photos")
        return records.explode("photos").unnest("photos")

    def weights(self, calibration: Run) -> Path:
        """Return a calibration's model. It has none if it gained nothing, an empty one if reset."""
        return self.layout.private / "calibrations" / f"{calibration.number}.npz"

    def calibration_with_weights(self) -> Run | None:
        """Return the calibration in force, as far as the files tell."""
        for run in reversed(self.loads("calibrate")):
            if is_reset(run):
                break
            if self.weights(run).exists():
                return run
        return None

    def has_lost_weights(self) -> bool:
        """Whether a calibration is in force without its model, as far as can be told.

        One that gained nothing has no model either, but then no colour has been renamed.
        """
        counting = self.loads("calibrate")
        if not counting or is_reset(counting[-1]) or self.calibration_with_weights():
            return False
        return not self.batches("colours") or self.published_names["renamed"].any()

    @cached_property
    def published_names(self) -> pl.DataFrame:
        """The names in `palettes`, with the `key` and `recipe` of the colours that they name.

        A calibration's names stand nowhere else. `renamed` marks those that it changed.
        """
        items = self.table("items").filter(colour_source="photo")
        return pl.concat(self._published_names(items, shard) for shard in shard_filters(items))

    def _published_names(self, items: pl.LazyFrame, shard: pl.Expr) -> pl.DataFrame:
        items = items.filter(shard).select("item_id", "image", own=pl.struct("family", "hex"))
        photos = self.photos().filter(shard).select("item_id", "image", "key", "recipe").unique()
        colours = self.log("colours").select("key", "rank", "hex", "share", shipped="family")
        palettes = self.table("palettes").filter(shard).cast({"rank": pl.UInt8})
        # One name may have been several photos over time. The palette says which it is now.
        photo = ["item_id", "key"]
        is_own = pl.struct("family", "hex") == pl.col("own")
        return (
            items.join(photos, on=["item_id", "image"])
            .join(colours, on="key")
            .join(palettes, on=["item_id", "rank", "hex", "share"], how="left")
            .filter(pl.col("family").is_not_null().all().over(photo))
            .select(
                *("item_id", "key", "recipe", "rank", "family", "shade", "name"),
                main=pl.col("rank") == pl.when(is_own).then("rank").min().over(photo),
                renamed=pl.col("family") != pl.col("shipped"),
            )
            .collect()
        )


def is_reset(calibration: Run) -> bool:
    """Any other calibration learns from some items."""
    return calibration.computed == 0
