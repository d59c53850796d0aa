"""The Typer application: registers the commands, and turns errors into exit statuses."""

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
    sql,
    status,
    stock,
)
from dyelot.errors import DyelotError
from dyelot.io.processes import exit_with_parent

app = typer.Typer(
    help="Name the colours in your product photos, and find out which colours sell.",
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
    sql.sql,
    sql.schema,
    jobs.compile,
)
for _command in _COMMANDS:
    app.command()(_command)


class _WarningHandler(logging.Handler):
    """Prints dyelot's warnings, which would otherwise be hidden with Prefect's console log."""

    def emit(self, record: logging.LogRecord) -> None:
        from dyelot.cli.display import print_message

        print_message(record.getMessage(), style="yellow")


_WARNING_HANDLER = _WarningHandler(logging.WARNING)


def _show_version(requested: bool) -> None:
    """Print the version and exit, if `--version` was given."""
    if requested:
        from importlib.metadata import version

        print(f"dyelot {version('dyelot')}")
        raise typer.Exit


@app.callback()
def _set_up_process(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, help="Show dyelot's version and exit."),
    ] = False,
) -> None:
    """Set up logging, warnings and signal handling before any command runs."""
    # Prefect's console log would repeat each error with a traceback, so it is silenced. Prefect's
    # server still receives every log record.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    logging.getLogger("dyelot").addHandler(_WARNING_HANDLER)
    warnings.filterwarnings("ignore", module="PIL")
    # A run that `dyelot serve` started must exit when `serve` does.
    if parent_pid := os.environ.pop("DYELOT_PARENT", None):
        exit_with_parent(int(parent_pid))
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def run() -> None:
    """Run a command, and turn an expected error into a message and an exit status."""
    try:
        app(prog_name="dyelot")
    except (DyelotError, OSError) as error:
        from dyelot.cli.display import print_message

        print_message(f"dyelot: {error}", style="red")
        sys.exit(error.exit_status if isinstance(error, DyelotError) else 1)
