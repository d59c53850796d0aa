"""Write the whole synthetic shop, with the job that runs it."""

from pathlib import Path

import numpy as np

from dyelot.demo.lab import write_mill, write_spectra
from dyelot.demo.sales import FIRST, write_trade
from dyelot.demo.shop import write_catalogue
from dyelot.errors import InputError
from dyelot.pipeline.loads import KINDS
from dyelot.store.layout import Layout
from dyelot.store.ledger import read_ledger

_WRITTEN = ("photos", "products.csv", "lab.csv", "mill.csv", "orders.csv", "stock.csv", "store")
_CONFIG = """\
# A synthetic shop, made by `dyelot demo`. Nothing in it is real.
store = "store"

[catalogue]
source = "products.csv"

[spectra]
source = "lab.csv"
dataset = "lab"

[sales]
source = "orders.csv"

[stock]
source = "stock.csv"
"""


def write_shop(folder: Path) -> Path:
    """Return the job's config. Files that are not an earlier demo's are never replaced."""
    config = folder / "demo.toml"
    rng = np.random.default_rng(0)
    taken = [folder / name for name in _WRITTEN if (folder / name).exists()]
    if taken and not config.exists():
        raise InputError(f"{taken[0]} exists, and is not the demo's. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    config.write_text(_CONFIG)
    listing = write_catalogue(folder, FIRST, rng)
    write_spectra(folder / "lab.csv", listing, rng)
    write_mill(folder / "mill.csv")
    write_trade(folder / "orders.csv", folder / "stock.csv", listing, rng)
    return config


def refuse_real_store(store: Path) -> None:
    """Keep invented sales out of a store that holds anything else."""
    loads = [run for run in read_ledger(Layout(store).ledger) if run.kind in KINDS]
    if any(run.source and not Path(run.source).with_name("demo.toml").exists() for run in loads):
        raise InputError(f"{store} holds real data. Name another store for the demo.")
