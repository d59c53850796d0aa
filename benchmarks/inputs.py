"""Large inputs, made from the public data."""

import datetime as dt
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.colour.naming.vocabulary import SHADES
from dyelot.store.writer import open_writer
from tests.curves import NM


def blends(data: Path, count: int) -> Iterator[NDArray[np.float32]]:
    """Yield blocks of distinct spectra, each between two measured textiles."""
    logs = np.log(
        pl.read_csv(data / "spectra/sets/textiles_612.csv")[:, 1:]
        .to_numpy(order="c")
        .astype(np.float32)
    )
    rng = np.random.default_rng(0)
    for start in range(0, count, 250_000):
        size = min(250_000, count - start)
        (one, other), part = (
            rng.integers(len(logs), size=(2, size)),
            rng.random((size, 1), np.float32) / 4,
        )
        yield np.exp(logs[one] * (1 - part) + logs[other] * part)


def write_spectra(data: Path, count: int, path: Path) -> Path:
    """Write a wide CSV."""
    with path.open("wb") as file:
        for number, block in enumerate(blends(data, count)):
            ids = pl.select(id=pl.format("S{}", pl.int_range(len(block)) + number * 250_000))
            ids.hstack(pl.from_numpy(block, [str(nm) for nm in NM], orient="row")).write_csv(
                file, include_header=not number, float_precision=4
            )
    return path


def write_sales(lines: int, items: int, path: Path) -> Path:
    """Write two years of order lines, with a long tail of items, and a markdown for each."""
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for start in range(0, lines, 1_000_000):
            size = min(1_000_000, lines - start)
            line = pl.int_range(start, start + size)
            item = pl.lit((items * rng.random(size) ** 3).astype(np.int64))
            is_marked_down = line * 100 // lines > 50 + item * 7 % 60
            pl.select(
                order_id=line // 3 + 100_000,
                date=pl.lit(dt.datetime(2023, 1, 1))
                + pl.duration(seconds=line // 3 * 3 * 731 * 86_400 // lines),
                sku=pl.format("SKU-{}", item),
                quantity=pl.lit(rng.choice([1, 2, 3, -1], size, p=[0.8, 0.1, 0.05, 0.05])),
                price=_full_price(item) * pl.when(is_marked_down).then(0.7).otherwise(1),
                currency=pl.lit("EUR"),
            ).write_csv(file, include_header=not start, datetime_format="%F %T", float_precision=2)
    return path


def _full_price(item: pl.Expr) -> pl.Expr:
    return 10 + item // 4 % 190 - 0.05


def write_counts(items: int, folder: Path) -> list[Path]:
    """Write the second year's weekly stock of every item, a file a quarter. A tenth is at zero."""
    rng = np.random.default_rng(0)
    skus = pl.select(sku=pl.format("SKU-{}", pl.int_range(items)))
    paths = [folder / f"stock-{quarter}.csv" for quarter in range(4)]
    for quarter, path in enumerate(paths):
        with path.open("wb") as file:
            for week in range(13):
                on_hand = rng.integers(1, 60, items) * (rng.random(items) > 0.1)
                date = dt.date(2024, 1, 1) + dt.timedelta(weeks=13 * quarter + week)
                skus.with_columns(date=date, on_hand=on_hand).write_csv(
                    file, include_header=not week
                )
    return paths


def fill_store(store: Path, count: int) -> None:
    """Publish items with colours straight into a store, as if their photos had been measured."""
    rng = np.random.default_rng(0)
    shades = pl.DataFrame(
        [(s.family, s.name, s.examples[0]) for s in SHADES],
        ["family", "shade", "hex"],
        orient="row",
    )
    items = shades[rng.integers(len(SHADES), size=count)].with_columns(
        item_id=pl.format("I{}", pl.int_range(count)),
        sku=pl.format("SKU-{}", pl.int_range(count)),
        category=pl.format("Category {}", pl.int_range(count) // 4 % 40),
        title=pl.format("Style {}", pl.int_range(count) // 4),
        style=pl.format("S{}", pl.int_range(count) // 4),
        full_price=_full_price(pl.int_range(count)),
        cost=_full_price(pl.int_range(count)) * 0.4,
        feed=pl.lit("main"),
        valid_from=dt.date(2023, 1, 1),
        rank=1,
        **dict(
            zip(
                ("lab_l", "lab_a", "lab_b"),
                map(pl.Series, rng.uniform(0, 50, (3, count))),
                strict=True,
            )
        ),
        share=1.0,
    )
    with open_writer(store) as writer, writer.run("filling"):
        for table in ("items", "skus", "listings", "palettes", "prices"):
            absent = writer.changes.read(table).collect_schema().keys() - set(items.columns)
            writer.changes.publish(table, items.with_columns(**dict.fromkeys(absent)))


def distinct_photos(
    data: Path, count: int, folder: Path, first: int = 0, version: int = 0
) -> list[str]:
    """Write JPEGs that all differ: the shop's photos, each with its own quantisation tables."""
    sources = [path.read_bytes() for path in sorted((data / "shop/images").iterdir())[:count]]
    names = []
    for n in range(first, first + count):
        photo, turn = bytearray(sources[n % len(sources)]), 1 + n // len(sources) + 1000 * version
        table = photo.index(b"\xff\xdb") + 5
        for place in range(
            1, 16
        ):  # a step or none on each low frequency: other pixels, the same look
            photo[table + place] += turn >> (place - 1) & 1
        names.append(f"{n // 1000:04}/{n}.jpg")
        (folder / names[-1]).parent.mkdir(parents=True, exist_ok=True)
        (folder / names[-1]).write_bytes(photo)
    return names
