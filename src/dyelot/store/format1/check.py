"""Detect damage to a store of format 1.

That format has no manifest, so the private logs and the public tables are checked against each
other instead.
"""

import datetime as dt
import json
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from dyelot.store.damage import ALTERED, INCOMPLETE, MISSING, Damage
from dyelot.store.format1.store import LOGS, OldStore
from dyelot.store.layout import safe_file_stem
from dyelot.store.schemas import is_readable_parquet

_FORMAT_1_TABLES = (
    *("items", "listings", "palettes", "images", "skus", "disagreements", "runs"),
    *("spectra", "spectral_models", "sales", "matches", "revenues", "forecasts", "combinations"),
    *("trends", "shade_trends", "category_trends", "category_shade_trends"),
    *("outlook", "shade_outlook"),
)


def find_damage(old: OldStore) -> Damage:
    """Return the missing, altered or incomplete parts of a format 1 store.

    Each part is a file, or a folder if the check cannot tell which of its files was lost.
    """
    damage = {}
    for path in (
        *_unreadable_or_missing_files(old),
        *_incomplete_run_lists(old),
        *_incomplete_catalogue_logs(old),
        *_damaged_spectra_files(old),
        *_damaged_sales_files(old),
        *_outdated_tables(old),
    ):
        if path.is_dir():
            damage[old.layout.relative_name(path)] = INCOMPLETE
        else:
            damage[old.layout.relative_name(path)] = ALTERED if path.exists() else MISSING
    return damage


def _unreadable_or_missing_files(old: OldStore) -> Iterator[Path]:
    """Yield the paths of unreadable log and table files, and of missing table files.

    A table with no files at all is yielded as its folder. The tables `sales` and `spectra` must
    have one file for each feed or dataset that was loaded.
    """
    for log in LOGS:
        yield from (path for path in old.log_files(log) if not is_readable_parquet(path))
    for table in _FORMAT_1_TABLES:
        yield from (path for path in old.table_files(table) if not is_readable_parquet(path))
        if old.runs and not old.table_files(table):
            yield old.layout.root / table
    for kind in ("spectra", "sales"):
        parts = {
            old.layout.table_file(kind, safe_file_stem(str(run.name))) for run in old.loads(kind)
        }
        yield from (part for part in parts if not part.exists())


def _incomplete_run_lists(old: OldStore) -> Iterator[Path]:
    """Yield the path of each copy of the run history that lacks some of the store's runs.

    The two copies are the internal ledger of runs and the published `runs` table.
    """
    if len(old.ledger) < len(old.published_runs) or old.has_unknown_runs():
        yield old.layout.ledger
    if len(old.published_runs) < len(old.ledger):
        yield old.layout.table_file("runs")


def _has_rows(rows: pl.LazyFrame) -> bool:
    return rows.head(1).collect().height > 0


def _incomplete_catalogue_logs(old: OldStore) -> Iterator[Path]:
    """Yield the folders of the catalogue's internal logs that lack rows which the store refers to.

    - `records` holds the items of the loaded catalogue files.
    - `colours` holds the photos' measured colours, by the hash of the photo (`key`).
    - `corrections` holds the colours that users set.
    - `calibrations` holds the weights that tune the colour naming model to a retailer's labels.
    """
    if not old.loads("catalogue"):
        return
    private = old.layout.private
    items = old.table("items")
    if _has_rows(old.photos().drop_nulls("key").join(old.log("colours"), on="key", how="anti")):
        yield private / "colours"
    elif not (_logs_cover_items(old) and _logs_cover_listings(old) and _logs_cover_palettes(old)):
        yield private / "records"
    corrected = old.log("corrections").join(old.table("skus"), on="sku")
    unlogged_corrections = items.filter(colour_source="correction").join(
        corrected, on=["item_id", "hex"], how="anti"
    )
    if _has_rows(unlogged_corrections) and _has_rows(old.table("skus")):
        yield private / "corrections"
    if old.has_lost_weights():
        yield private / "calibrations"


def _logs_cover_items(old: OldStore) -> bool:
    """Return whether the catalogue log, `records`, has every published item attribute and SKU."""
    records = old.log("records")
    for detail in ("category", "title", "label", "launched", "ended"):
        with_detail = old.table("items").drop_nulls(detail)
        if _has_rows(with_detail.join(records, on=["item_id", detail], how="anti")):
            return False
    listed = records.select("item_id", sku="skus").explode("sku")
    skus = old.table("skus").filter(pl.col("sku") != pl.col("item_id"))
    return not _has_rows(skus.join(listed, on=["item_id", "sku"], how="anti"))


def _logs_cover_listings(old: OldStore) -> bool:
    """Return whether `records`, the log of catalogue items, agrees with the `listings` table.

    That table gives the periods in which each item was in the catalogue. For each period, the log
    must show the item as:

    - present in the catalogue that is dated `valid_from`, and
    - absent from the catalogue that is dated `valid_to`.

    A log row with a null `recipe` (the hash of the palette settings) marks an item as absent.
    """
    last_loads = {(run.name, run.date): run.number for run in old.loads("catalogue")}
    loads = pl.LazyFrame(
        [(feed, date, number) for (feed, date), number in last_loads.items()],
        {"feed": pl.String, "date": pl.Date, "load": pl.Int32},
        orient="row",
    )
    listings = old.table("listings")
    starts = listings.select("feed", "item_id", date="valid_from", listed=True)
    ends = listings.select("feed", "item_id", date="valid_to", listed=False)
    records = old.log("records").select(
        "feed", "item_id", "run", recorded=pl.col("recipe").is_not_null()
    )
    period_bounds = (
        pl.concat([starts, ends])
        .join(loads, on=["feed", "date"])
        .sort("load")
        .join_asof(
            records.sort("run"),
            left_on="load",
            right_on="run",
            by=["feed", "item_id"],
            check_sortedness=False,
        )
    )
    return not _has_rows(
        period_bounds.filter(pl.col("listed") != pl.col("recorded").fill_null(False))
    )


def _logs_cover_palettes(old: OldStore) -> bool:
    """Return whether the internal logs can account for the published `palettes` table.

    Each item that takes its colour from a photo, and has a palette, must have a logged photo whose
    measured colours match that palette.
    """
    items = old.table("items").filter(colour_source="photo")
    with_palette = items.join(old.table("palettes"), on="item_id", how="semi")
    return not _has_rows(with_palette.join(old.published_names.lazy(), on="item_id", how="anti"))


def _damaged_spectra_files(old: OldStore) -> Iterator[Path]:
    """Yield the internal files of spectra that are missing or unreadable.

    Each load has a JSON file that maps the id of each compression model to the ids of its batches:
    the Parquet files of the spectra that the model compressed.
    """
    folder = old.layout.private / "spectra"
    for run in old.loads("spectra"):
        batch_list = folder / "loads" / f"{run.number}.json"
        try:
            batches: dict[str, list[str]] = json.loads(batch_list.read_bytes())["batches"]
        except (OSError, ValueError):
            yield batch_list
            continue
        for model, batch_ids in batches.items():
            tables = [folder / "batches" / f"{batch_id}.parquet" for batch_id in batch_ids]
            tables.append(folder / "models" / f"{model}.parquet")
            yield from (path for path in tables if not is_readable_parquet(path))
            if not (folder / "models" / f"{model}.npz").exists():
                yield folder / "models" / f"{model}.npz"


def _damaged_sales_files(old: OldStore) -> Iterator[Path]:
    """Yield the damaged parts of the sales log: its folder of pointers, and unreadable batches.

    A batch is a file of sales lines, and a pointer says which batch holds one day of one export.
    The pointers are damaged if a run's pointers do not add up to the lines that the run read.
    """
    folder = old.layout.private / "sales"
    # A sales run counts its new lines as `computed`, and those already stored as `reused`.
    lines_read = {run.number: run.computed + run.reused for run in old.loads("sales")}
    pointers = old.log("sales/pointers").filter(pl.col("run").is_in(list(lines_read))).collect()
    lines_logged = dict(pointers.group_by("run").agg(pl.col("lines").sum()).rows())
    if any(lines_logged.get(run, 0) != lines for run, lines in lines_read.items()):
        yield folder / "pointers"
    batches = (folder / "batches" / f"{batch}.parquet" for batch in pointers["batch"].unique())
    yield from (path for path in batches if not is_readable_parquet(path))


def _outdated_tables(old: OldStore) -> Iterator[Path]:
    """Yield the files of the `items` and `sales` tables that lack the latest loaded dates.

    Such a file was probably restored from an older backup. A sales feed's latest day may rightly be
    absent from the table, so the feed is not checked if:

    - two of its exports give different rows for that day, or
    - any line of that day was cancelled.
    """
    last_seen = old.table("items").select(pl.col("last_seen").max()).collect().item()
    if last_seen and any(run.day > last_seen for run in old.loads("catalogue")):
        yield old.layout.table_file("items")
    is_completed_run = pl.col("run").is_in([run.number for run in old.loads("sales")])
    # The log has a row for each day of each export. `digest` is the hash of that day's lines.
    last_days = (
        old.log("sales/pointers")
        .filter(is_completed_run)
        .filter(pl.col("date") == pl.col("date").max().over("feed"))
        .group_by("feed", "date")
        .agg(undisputed=(pl.col("digest").n_unique() == 1) & (pl.col("cancelled").sum() == 0))
        .filter("undisputed")
    )
    published = old.table("sales").group_by("feed").agg(last_published=pl.col("date").max())
    day_before = pl.col("date") - dt.timedelta(1)  # a time zone may move a sale back by one day
    outdated = last_days.join(published, on="feed").filter(pl.col("last_published") < day_before)
    for feed in outdated.collect()["feed"]:
        yield old.layout.table_file("sales", safe_file_stem(feed))
