"""Write all the files of the synthetic shop, and the job config that loads them."""

from pathlib import Path

import numpy as np

from dyelot.demo.lab import write_mill_batches, write_spectra
from dyelot.demo.sales import FIRST_DAY, write_orders_and_stock
from dyelot.demo.shop import write_catalogue
from dyelot.errors import InputError
from dyelot.pipeline.loads import KINDS
from dyelot.store.ledger import read_ledger
from dyelot.store.lock import open_layout

_OUTPUTS = ("photos", "products.csv", "lab.csv", "mill.csv", "orders.csv", "stock.csv", "store")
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
    """Write the synthetic shop into `folder`, and return the path of its job config.

    An earlier demo is overwritten. Any other file or folder in the way raises `InputError`.
    """
    config = folder / "demo.toml"
    rng = np.random.default_rng(0)
    existing = [folder / name for name in _OUTPUTS if (folder / name).exists()]
    if existing and not config.exists():
        raise InputError(
            f"{existing[0]} already exists, and the demo would overwrite it. Choose another folder "
            "for the demo."
        )
    folder.mkdir(parents=True, exist_ok=True)
    config.write_text(_CONFIG)
    catalogue = write_catalogue(folder, FIRST_DAY, rng)
    write_spectra(folder / "lab.csv", catalogue, rng)
    write_mill_batches(folder / "mill.csv")
    write_orders_and_stock(folder / "orders.csv", folder / "stock.csv", catalogue, rng)
    return config


def refuse_real_store(store: str) -> None:
    """Raise `InputError` if the store holds real data, which synthetic sales must not mix with.

    Each earlier load in the store's ledger of runs counts as real, unless its source file lies
    beside a `demo.toml`.
    """
    with open_layout(store) as layout:
        loads = [run for run in read_ledger(layout) if run.kind in KINDS]
    if any(run.source and not Path(run.source).with_name("demo.toml").exists() for run in loads):
        raise InputError(
            f"the store {store} holds real data, which the demo's made-up sales must not be mixed "
            "with. Choose another store for the demo with --store."
        )
