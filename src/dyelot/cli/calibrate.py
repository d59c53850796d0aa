"""`dyelot calibrate`."""

from typing import Annotated

import typer

from dyelot.cli import options


def calibrate(
    store: options.StoreDir = None,
    config: options.Config = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the shipped model.")] = False,
) -> None:
    """Learn this retailer's families from the items that carry a label."""
    settings = options.settings_from(config, store=store)
    from dyelot.cli.display import print_summary
    from dyelot.items import calibration

    print_summary(calibration.calibrate(settings, reset=reset))
