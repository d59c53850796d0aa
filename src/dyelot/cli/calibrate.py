"""The `dyelot calibrate` command, which applies the retailer's own colour words."""

from typing import Annotated

import typer

from dyelot.cli import options


def calibrate(
    store: options.StoreDir = None,
    config: options.Config = None,
    reset: Annotated[
        bool, typer.Option("--reset", help="Remove your own colour words from the store.")
    ] = False,
) -> None:
    """Apply your own colour words to the store's items.

    The words are read from [calibrate] in the config file, where each is given a colour family,
    such as Mole = "brown". The summary reports how much your products' colour labels improve the
    colour naming.
    """
    settings = options.load_settings_with_flags(
        config, store=store, calibrate={"reset": reset or None}
    )
    from dyelot.cli.display import print_summary
    from dyelot.pipeline.jobs.calibrate import calibrate as record_calibration

    print_summary(record_calibration(settings))
