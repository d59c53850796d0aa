"""The `dyelot serve` command, which runs a job on its schedule.

Each run is a separate process, so a crash ends only that run.
"""

import datetime as dt
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dyelot.cli import options

if TYPE_CHECKING:
    from dyelot.pipeline.jobs.schedule import MissedDates
    from dyelot.settings import Settings

_POLL_SECONDS = 0.5  # the clock is polled, because it may jump while the machine is suspended


def serve(
    config: options.JobConfig,
    port: Annotated[
        int | None,
        Option(
            metavar="N",
            min=0,
            max=65535,
            help="The port for Prefect's web interface. [default: 4200, or a free port if 4200 is "
            "in use]",
        ),
    ] = None,
    store: options.StoreDir = None,
    allow_host: options.AllowHost = None,
) -> None:
    """Run a job on its schedule until you stop it.

    Prefect's web interface shows the runs, and can be opened only from this machine.
    """
    settings = options.load_settings_with_flags(config, store=store, allow_host=allow_host)
    from dyelot.cli.display import print_message
    from dyelot.cli.server import server_with_ui
    from dyelot.pipeline.jobs.lock import last_start_time
    from dyelot.pipeline.jobs.schedule import next_scheduled_time
    from dyelot.store.lock import store_lock

    since = last_start_time(settings) or _now()
    next_scheduled_time(settings, since)  # raises now if the job has no schedule
    flags = ["--store", settings.store, *(f"--allow-host={host}" for host in allow_host or ())]
    with store_lock(settings.store, name="serve.lock"), server_with_ui(port) as server:
        print_message(server.describe_ui_address())
        while True:
            due = _wait_until_due(settings, since)
            since = _now()
            server.restart_if_dead()
            arguments = [*_run_arguments(config, settings, due), *flags]
            if status := _run_in_subprocess(arguments, server.environment()):
                print_message(
                    f"The run for {due.last} failed with exit status {status}. The job will run "
                    "again at its next scheduled time.",
                    style="red",
                )


def _now() -> dt.datetime:
    return dt.datetime.now(dt.UTC)


def _wait_until_due(settings: "Settings", since: dt.datetime) -> "MissedDates":
    """Sleep until the job's first scheduled time after `since`, and return the dates to run.

    A run records its start time only once it has ended, so a killed run leaves no record. The range
    of dates goes back to the first one scheduled after the last recorded start, and so includes the
    dates of any killed run.
    """
    from dyelot.cli.display import print_message
    from dyelot.pipeline.jobs.lock import last_start_time
    from dyelot.pipeline.jobs.schedule import missed_dates, next_scheduled_time

    if not missed_dates(settings, since, _now()):
        print_message(f"Next run: {next_scheduled_time(settings, since):%Y-%m-%d %H:%M %Z}")
    while not (due := missed_dates(settings, since, _now())):
        time.sleep(_POLL_SECONDS)
    # A run that was killed recorded no start time, so its dates must be run again.
    due_since_last_start = missed_dates(settings, last_start_time(settings) or since, _now()) or due
    return due._replace(first=min(due_since_last_start.first, due.first))


def _run_arguments(config: Path, settings: "Settings", due: "MissedDates") -> list[str]:
    """Return the arguments of the single `dyelot run` command that covers all the due dates.

    The run is for the last date. If a source has `{date}` in its path, `--since` makes the run load
    the exports of the earlier dates too.
    """
    from dyelot.pipeline.jobs.dated_exports import dated_kinds

    arguments = ["run", str(config.absolute()), "--date", str(due.last)]
    if due.first < due.last and dated_kinds(settings):
        arguments += ["--since", str(due.first)]
    return arguments


def _run_in_subprocess(arguments: list[str], environment: dict[str, str]) -> int:
    """Run a dyelot command in a child process that exits with this one, and return its status."""
    parent_variable = {"DYELOT_PARENT": str(os.getpid())}
    with subprocess.Popen(
        [sys.executable, "-m", "dyelot", *arguments], env=os.environ | environment | parent_variable
    ) as process:
        try:
            return process.wait()
        except KeyboardInterrupt:
            process.terminate()
            raise
