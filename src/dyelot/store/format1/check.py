"""Notice what a store of format 1 has lost, by holding its private rows against its tables."""

import datetime as dt
import json
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from dyelot.store.damage import ALTERED, INCOMPLETE, MISSING, Damage
from dyelot.store.format1.store import LOGS, OldStore
from dyelot.store.layout import part_name
from dyelot.store.schemas import is_readable

_TABLES = (
    *("items", "listings", "palettes", "images", "skus", "disagreements", "runs"),
    *("spectra", "spectral_models", "sales", "matches", "revenues", "forecasts", "combinations"),
    *("trends", "shade_trends", "category_trends", "category_shade_trends"),
    *("outlook", "shade_outlook"),
)


def find_damage(old: OldStore) -> Damage:
    """Name the files, or where those are not known the folders, that are not whole."""
    damage = {}
    for path in (
        *_files(old),
        *_ledger(old),
        *_catalogue(old),
        *_spectra(old),
        *_sales(old),
        *_outdated(old),
    ):
        if path.is_dir():
            damage[old.layout.name(path)] = INCOMPLETE
        else:
            damage[old.layout.name(path)] = ALTERED if path.exists() else MISSING
    return damage


def _files(old: OldStore) -> Iterator[Path]:
    for log in LOGS:
        yield from (path for path in old.batches(log) if not is_readable(path))
    for table in _TABLES:
        yield from (path for path in old.parts(table) if not is_readable(path))
        if old.runs and not old.parts(table):
            yield old.layout.root / table
    for kind in ("spectra", "sales"):
        parts = {old.layout.part(kind, part_name(str(run.name))) for run in old.loads(kind)}
        yield from (part for part in parts if not part.exists())


def _ledger(old: OldStore) -> Iterator[Path]:
    if len(old.ledger) < len(old.published_runs) or old.has_unknown_runs():
        yield old.layout.ledger
    if len(old.published_runs) < len(old.ledger):
        yield old.layout.part("runs")


def _any(rows: pl.LazyFrame) -> bool:
    return rows.head(1).collect().height > 0


def _catalogue(old: OldStore) -> Iterator[Path]:
    if not old.loads("catalogue"):
        return
    private = old.layout.private
    items = old.table("items")
    if _any(old.photos().drop_nulls("key").join(old.log("colours"), on="key", how="anti")):
        yield private / "colours"
    elif not (_has_every_item(old) and _has_every_stay(old) and _has_every_palette(old)):
        yield private / "records"
    corrected = old.log("corrections").join(old.table("skus"), on="sku")
    unexplained = items.filter(colour_source="correction").join(
        corrected, on=["item_id", "hex"], how="anti"
    )
    if _any(unexplained) and _any(old.table("skus")):
        yield private / "corrections"
    if old.has_lost_weights():
        yield private / "calibrations"


def _has_every_item(old: OldStore) -> bool:
    records = old.log("records")
    for detail in ("category", "title", "label", "launched", "ended"):
        stated = old.table("items").drop_nulls(detail)
        if _any(stated.join(records, on=["item_id", detail], how="anti")):
            return False
    listed = records.select("item_id", sku="skus").explode("sku")
    skus = old.table("skus").filter(pl.col("sku") != pl.col("item_id"))
    return not _any(skus.join(listed, on=["item_id", "sku"], how="anti"))


def _has_every_stay(old: OldStore) -> bool:
    """Whether the load at the start of each stay lists its item, and that at its end does not."""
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
    found = (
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
    return not _any(found.filter(pl.col("listed") != pl.col("recorded").fill_null(False)))


def _has_every_palette(old: OldStore) -> bool:
    items = old.table("items").filter(colour_source="photo")
    with_palette = items.join(old.table("palettes"), on="item_id", how="semi")
    return not _any(with_palette.join(old.published_names.lazy(), on="item_id", how="anti"))


def _spectra(old: OldStore) -> Iterator[Path]:
    folder = old.layout.private / "spectra"
    for run in old.loads("spectra"):
        listed = folder / "loads" / f"{run.number}.json"
        try:
            batches: dict[str, list[str]] = json.loads(listed.read_bytes())["batches"]
        except (OSError, ValueError):
            yield listed
            continue
        for model, keys in batches.items():
            tables = [folder / "batches" / f"{key}.parquet" for key in keys]
            tables.append(folder / "models" / f"{model}.parquet")
            yield from (path for path in tables if not is_readable(path))
            if not (folder / "models" / f"{model}.npz").exists():
                yield folder / "models" / f"{model}.npz"


def _sales(old: OldStore) -> Iterator[Path]:
    folder = old.layout.private / "sales"
    read = {run.number: run.computed + run.reused for run in old.loads("sales")}
    pointers = old.log("sales/pointers").filter(pl.col("run").is_in(list(read))).collect()
    pointed_at = dict(pointers.group_by("run").agg(pl.col("lines").sum()).rows())
    if any(pointed_at.get(run, 0) != lines for run, lines in read.items()):
        yield folder / "pointers"
    batches = (folder / "batches" / f"{batch}.parquet" for batch in pointers["batch"].unique())
    yield from (path for path in batches if not is_readable(path))


def _outdated(old: OldStore) -> Iterator[Path]:
    """Find tables from an older backup, which end before the loads do."""
    last_seen = old.table("items").select(pl.col("last_seen").max()).collect().item()
    if last_seen and any(run.day > last_seen for run in old.loads("catalogue")):
        yield old.layout.part("items")
    counting = pl.col("run").is_in([run.number for run in old.loads("sales")])
    last_days = (
        old.log("sales/pointers")
        .filter(counting)
        .filter(pl.col("date") == pl.col("date").max().over("feed"))
        .group_by("feed", "date")
        .agg(undisputed=(pl.col("digest").n_unique() == 1) & (pl.col("cancelled").sum() == 0))
        .filter("undisputed")
    )
    published = old.table("sales").group_by("feed").agg(last=pl.col("date").max())
    in_any_zone = pl.col("date") - dt.timedelta(1)
    for feed in (
        last_days.join(published, on="feed").filter(pl.col("last") < in_any_zone).collect()["feed"]
    ):
        yield old.layout.part("sales", part_name(feed))
