"""Every feature through the command, Python and the flow, at a usual size and at ten times that."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import dyelot
from benchmarks.inputs import blends, fill_store, write_counts, write_sales, write_spectra
from benchmarks.lab import write_lots
from benchmarks.measuring import DYELOT, run, seconds, show
from dyelot import flows
from dyelot.cli.server import prefect_server
from tests.curves import NM

QUERY = """
    select family, sum(quantity)
    from sales join skus using (sku) join items using (item_id) group by family
"""


class Feature(NamedTuple):
    """One feature at one size. `python` and `flow` take the path of a store."""

    name: str
    size: str
    arguments: tuple[object, ...]
    python: Callable[[Path], object] | None = None
    flow: Callable[[Path], object] | None = None


def features(data: Path, folder: Path, scale: int) -> list[Feature]:
    """Write the inputs, and return the features in an order in which each has what it needs."""
    (folder / "photos").mkdir(parents=True)
    sources = sorted((data / "retailers").rglob("*.jpg"))
    photos = [
        shutil.copy(photo, folder / f"photos/{n}.jpg")
        for n, photo in enumerate(sources[:: len(sources) // (500 * scale)][: 500 * scale])
    ]
    curves = np.vstack(list(blends(data, 10_000 * scale)))
    spectra = write_spectra(data, len(curves), folder / "spectra.csv")
    lots = write_lots(data, 1000 * scale, 20 * scale, folder / "lots.csv")
    batches = curves[0] * np.random.default_rng(0).normal(1, 0.01, (1000 * scale, len(NM)))
    items, lines = 2000 * scale, 100_000 * scale
    sales = write_sales(lines, items, folder / "sales.csv")
    stock = write_counts(items, folder)[-1]
    season, shop = ("2025-03-01", "2025-08-31"), f"{lines:,} lines of {items:,} items"
    plan_flags = ("--from", season[0], "--to", season[1], "--units", lines)
    return [
        Feature("sales", shop, (sales,), flow=lambda store: flows.sales_flow(sales, store)),
        Feature(
            "stock", f"{13 * items:,} counts", (stock,), flow=lambda s: flows.stock_flow(stock, s)
        ),
        Feature("trends", shop, (), flow=flows.trends_flow),
        Feature(
            "plan",
            shop,
            (*plan_flags, "--out", folder / "plan.csv"),
            lambda store: dyelot.plan(store, *season, lines),
        ),
        Feature(
            "export",
            shop,
            ("--out", folder / "a.xlsx"),
            lambda s: dyelot.export(s, folder / "b.xlsx"),
        ),
        Feature("search", shop, ("#336699",), lambda store: dyelot.search(store, "#336699")),
        Feature("sql", shop, (QUERY,), lambda store: dyelot.Store(store).sql(QUERY)),
        Feature(
            "catalogue",
            f"{len(photos):,} photos",
            (folder / "photos",),
            lambda _: dyelot.extract_palettes(photos),
            lambda store: flows.catalogue_flow(folder / "photos", store),
        ),
        Feature(
            "spectra",
            f"{len(curves):,} spectra",
            (spectra, "--dataset", "d"),
            lambda _: dyelot.SpectralModel(wavelengths=NM).fit_transform(curves),
            lambda store: flows.spectra_flow(spectra, store, dataset="d"),
        ),
        Feature(
            "qc",
            f"{len(batches):,} batches",
            (lots,),
            lambda _: dyelot.compare(curves[0], batches, NM),
            lambda store: flows.qc_flow(lots, store),
        ),
    ]


def time_features(data: Path, folder: Path, scale: int) -> list[tuple[object, ...]]:
    """The commands and the calls from Python each have stores of their own."""
    rows = []
    for feature in features(data, folder, scale):
        name = feature.name if feature.name in ("catalogue", "spectra", "qc") else "shop"
        stores = [folder / f"{name}-{interface}" for interface in ("command", "python")]
        for store in stores if feature.name == "sales" else ():
            fill_store(store, 2000 * scale)
        command = run(DYELOT, feature.name, *feature.arguments, "--store", stores[0]).seconds
        calls = (
            seconds(call, stores[1]) if call else "" for call in (feature.python, feature.flow)
        )
        rows.append((f"`{feature.name}`", feature.size, command, *calls))
    return rows


def main(data: Path, scratch: Path) -> None:
    """The calls from Python have their imports loaded, by a first round that is not counted."""
    with prefect_server():
        _, usual, large = (
            time_features(data, scratch / str(n), scale) for n, scale in enumerate((1, 1, 10))
        )
    rows = [row for pair in zip(usual, large, strict=True) for row in pair]
    show(["Feature", "Size", "Command, s", "Python, s", "Flow, s"], rows)
