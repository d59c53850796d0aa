"""A fiftieth of a million items, with photos of the size that shops really have."""

from pathlib import Path

import polars as pl
from PIL import Image

from benchmarks.measuring import DYELOT, last_run_seconds, run, show

COUNT = 20_000


def main(data: Path, scratch: Path) -> None:
    """Bytes after a photo's end make each file distinct. They take about 7 GB of disk."""
    originals = sorted((data / "photos/full-size").rglob("*.jpg"))
    contents = [path.read_bytes() for path in originals]
    for number in range(COUNT):
        (scratch / f"{number}.jpg").write_bytes(contents[number % len(contents)] + b"%d" % number)
    number = pl.int_range(COUNT)
    listing = pl.select(
        id=number, image=pl.format("{}.jpg", number), label=pl.format("Colour {}", number % 500)
    )
    listing.write_csv(scratch / "listing.csv")
    pixels = pl.Series([Image.open(path).width * Image.open(path).height for path in originals])
    rows = []
    for name in ("First run", "Unchanged"):
        cost = run(DYELOT, "catalogue", scratch / "listing.csv", "--store", scratch / "store")
        own = last_run_seconds(scratch / "store", "catalogue")
        rows.append((name, pixels.mean() / 1e6, cost.seconds, COUNT / own, cost.gigabytes))
    show([f"{COUNT:,} photos", "megapixels", "seconds", "photos a second", "GB of memory"], rows)
