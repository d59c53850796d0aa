"""The `dyelot demo` command, which generates a synthetic shop and runs a job on it."""

from pathlib import Path
from typing import Annotated

import typer

from dyelot.cli import options


def demo(
    folder: Annotated[
        Path, typer.Argument(help="The folder to write the demo's photos and data files to.")
    ] = Path("dyelot-demo"),
    store: Annotated[
        str | None,
        typer.Option(
            metavar="DIR", help="The folder for the demo's result tables. [default: FOLDER/store]"
        ),
    ] = None,
    workers: options.Workers = None,
) -> None:
    """Generate a made-up shop, and run the whole pipeline on it."""
    settings = options.load_settings_with_flags(
        None, store=store or folder / "store", workers=workers
    )
    from dyelot.cli.precompile import DYES, SPECTRA, TRENDS, precompile_in_background
    from dyelot.cli.session import flow_session

    with flow_session(settings) as session, precompile_in_background([DYES, SPECTRA, TRENDS]):
        session.start_photo_workers()
        from dyelot.cli.display import print_message
        from dyelot.demo.job import refuse_real_store, write_shop

        refuse_real_store(settings.store)
        print_message(
            f"Generating a demo shop in {folder}. All of its photos and data are made up."
        )
        job_settings = options.load_settings_with_flags(
            write_shop(folder), store=settings.store, workers=workers
        )
        from dyelot.flows import job_flow

        summary = session.run(job_flow, settings=job_settings)
        print_message(
            f"To see the report, open {summary.parts[-1].facts['Report']} in a browser.",
            style="bold",
        )
