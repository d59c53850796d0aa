"""A million items with distinct photos, a tenth of that, and a night with 1% changed."""

from pathlib import Path

import polars as pl

from benchmarks.inputs import distinct_photos
from benchmarks.measuring import DYELOT, run, show, size_of

COUNT = 1_000_000


def million_items(data: Path, folder: Path) -> pl.DataFrame:
    """Write a million distinct photos, which take about 5 GB, and return their listing."""
    n = pl.int_range(COUNT)
    return pl.select(
        id=pl.format("ITEM-{}", n),
        sku=pl.format("SKU-{}", n),
        image=pl.lit(pl.Series(distinct_photos(data, COUNT, folder))),
        title=pl.format("The name of style {}", n // 4),
        category=pl.format("Category {}", n % 40),
        label=pl.format("Colour {}", n % 5000),
    )


def main(data: Path, scratch: Path) -> None:
    """Whole commands, start-up included."""
    listing = million_items(data, scratch)
    rows = []
    for name, count, date in (
        ("100,000", COUNT // 10, "01"),
        ("1,000,000", COUNT, "01"),
        ("1% changed", COUNT, "02"),
    ):
        if date == "02":
            distinct_photos(data, COUNT // 100, scratch, first=COUNT // 2, version=1)
        listing.head(count).write_csv(scratch / "listing.csv")
        store = scratch / f"store-{count}"
        cost = run(
            DYELOT,
            "catalogue",
            scratch / "listing.csv",
            "--store",
            store,
            "--date",
            f"2025-01-{date}",
        )
        rows.append(
            (
                name,
                f"{pl.read_parquet(store / 'runs')['computed'][-1]:,}",
                cost.seconds,
                cost.gigabytes,
                size_of(store) / 1e6,
            )
        )
    show(["Items", "computed", "seconds", "GB of memory", "store MB"], rows)
