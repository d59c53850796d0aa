"""The `dyelot calibrate` command, which applies the retailer's own colour words."""

from typing import Annotated

import typer

from dyelot.cli import options


def calibrate(
    store: options.StoreDir = None,
    config: options.Config = None,
    reset: Annotated[bool, typer.Option("--reset", help="Forget your own colour words.")] = False,
) -> None:
    """Set your own colour words, and report what the labels teach."""
    settings = options.load_settings_with_flags(
        config, store=store, calibrate={"reset": reset or None}
    )
    from dyelot.cli.display import print_summary
    from dyelot.pipeline.jobs.calibrate import calibrate as record_calibration

    print_summary(record_calibration(settings))
