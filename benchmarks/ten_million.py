"""Ten million items whose measurements are already stored, and then a night with 1% new photos.

Measuring ten million photos would take hours. So a thousand real photos are reached through ten
thousand linked folders, and each path is stored with a key and a measurement of its own.
"""

from pathlib import Path

import polars as pl

from benchmarks.inputs import distinct_photos
from benchmarks.measuring import DYELOT, run, show, size_of
from dyelot.products.catalogues.logs import COLOURS, PAST_NAMES, PHOTO_LOCATIONS
from dyelot.store.writer import open_writer

COUNT, REAL_PHOTOS = 10_000_000, 1000
FOLDERS_AT_ONCE = 500


def store_measurements(data: Path, scratch: Path, count: int) -> Path:
    """Return a store without items, which has a measurement for each of `count` paths."""
    distinct_photos(data, REAL_PHOTOS, scratch)
    run(DYELOT, "catalogue", scratch / "0000", "--store", scratch / "real")
    with open_writer(scratch / "real") as real:
        logs = (COLOURS, PAST_NAMES, PHOTO_LOCATIONS)
        measured = [log.scan(real.changes).collect() for log in logs]
    folders = pl.select(folder=pl.int_range(count // REAL_PHOTOS))
    for folder in folders["folder"]:
        (scratch / f"link{folder}").symlink_to("0000")
    key = pl.concat_list(pl.col("key").hash(), pl.col("folder").hash()).list.to_array(2)
    with open_writer(scratch / "store") as writer:
        for some in folders.iter_slices(FOLDERS_AT_ONCE):
            for log, rows in zip(logs, measured, strict=True):
                copies = some.join(rows, how="cross", maintain_order="left_right")
                halves = copies.select(key).to_series().to_numpy()
                keys = pl.Series(halves.copy().view("V16").ravel().tolist(), dtype=pl.Binary)
                copies = copies.with_columns(key=keys)
                if log is PHOTO_LOCATIONS:
                    name = pl.col("location").str.split("/").list.last()
                    path = pl.format("{}/link{}/{}", pl.lit(str(scratch)), "folder", name)
                    copies = copies.with_columns(location=path)
                log.add(writer.changes, copies)
        writer.commit()
    return scratch / "store"


def write_listing(path: Path, count: int, new_photos: list[str]) -> Path:
    """Write the items. The new photos replace those of items that are evenly spread."""
    n = pl.int_range(count)
    rows = pl.select(
        id=pl.format("ITEM-{}", n),
        sku=pl.format("SKU-{}", n),
        image=pl.format("link{}/{}.jpg", n // REAL_PHOTOS, n % REAL_PHOTOS),
        title=pl.format("The name of style {}", n // 4),
        category=pl.format("Category {}", n % 40),
        label=pl.format("Colour {}", n % 5000),
    )
    if new_photos:
        changed = range(0, count, count // len(new_photos))
        rows = rows.with_columns(rows["image"].scatter(changed, new_photos))
    rows.write_csv(path)
    return path


def main(data: Path, scratch: Path) -> None:
    """Whole commands, start-up included."""
    store, rows = store_measurements(data, scratch, COUNT), []
    new_photos = distinct_photos(data, COUNT // 100, scratch, first=REAL_PHOTOS, version=1)
    for day, (name, photos) in enumerate({"First": [], "1% changed": new_photos}.items(), start=1):
        listing = write_listing(scratch / "listing.csv", COUNT, photos)
        cost = run(DYELOT, "catalogue", listing, "--store", store, "--date", f"2025-01-0{day}")
        computed = pl.read_parquet(store / "runs")["computed"][-1]
        rows.append((name, f"{computed:,}", cost.seconds, cost.gigabytes, size_of(store) / 1e6))
    show(["Night", "photos measured", "seconds", "GB of memory", "store MB"], rows)
