"""The list of commands, and what becomes of their errors."""

import logging
import os
import signal
import sys
import warnings
from typing import Annotated

import typer

from dyelot.cli import (
    calibrate,
    catalogue,
    demo,
    jobs,
    palette,
    plan,
    qc,
    repair,
    report,
    sales,
    search,
    serve,
    spectra,
    status,
    stock,
)
from dyelot.errors import DyelotError
from dyelot.tasks.processes import follow_parent

app = typer.Typer(
    help="Which colours you offer, and which of them sell.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS = (
    demo.demo,
    palette.palette,
    catalogue.catalogue,
    calibrate.calibrate,
    spectra.spectra,
    spectra.reconstruct,
    qc.qc,
    sales.sales,
    stock.stock,
    sales.trends,
    report.report,
    report.export,
    plan.plan,
    jobs.init,
    jobs.run,
    serve.serve,
    jobs.backfill,
    jobs.deploy,
    status.status,
    jobs.undo,
    repair.repair,
    search.search,
)
for _command in _COMMANDS:
    app.command()(_command)


class _Notices(logging.Handler):
    """Shows dyelot's own warnings, which would be silenced along with Prefect's console log."""

    def emit(self, record: logging.LogRecord) -> None:
        from dyelot.cli.display import say

        say(record.getMessage(), style="yellow")


_NOTICES = _Notices(logging.WARNING)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"dyelot {version('dyelot')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    # Prefect's console log would repeat each error with a traceback. Its server still gets all.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    logging.getLogger("dyelot").addHandler(_NOTICES)
    warnings.filterwarnings("ignore", module="PIL")
    if parent := os.environ.pop("DYELOT_PARENT", None):  # a run of `serve` must not outlive it
        follow_parent(int(parent))
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def run() -> None:
    """Run a command, and turn an expected error into a message and an exit status."""
    try:
        app(prog_name="dyelot")
    except (DyelotError, OSError) as error:
        from dyelot.cli.display import say

        say(f"dyelot: {error}", style="red")
        sys.exit(error.exit_status if isinstance(error, DyelotError) else 1)
