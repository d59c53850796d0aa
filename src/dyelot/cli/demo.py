"""`dyelot demo`."""

import datetime as dt
from pathlib import Path
from typing import Annotated

import typer

from dyelot.cli import options


def demo(
    folder: Annotated[Path, typer.Argument(help="Where to put the shop.")] = Path("dyelot-demo"),
    store: Annotated[
        str | None, typer.Option(metavar="DIR", help="[default: FOLDER/store]")
    ] = None,
    workers: options.Workers = None,
) -> None:
    """Make a synthetic shop, and run everything on it."""
    settings = options.settings_from(None, store=store or folder / "store", workers=workers)
    from dyelot.cli.session import flow_session

    with flow_session(settings) as session:
        import numpy as np

        from dyelot.cli.display import say
        from dyelot.demo.shop import write_catalogue
        from dyelot.flows import catalogue_flow

        say(f"Drawing a synthetic shop in {folder}. Nothing in it is real.")
        write_catalogue(folder, dt.date(2024, 1, 1), np.random.default_rng(0))
        session.run(catalogue_flow, folder / "products.csv")
