"""`dyelot serve`: a job on its schedule. Each run is a process, so a crash ends only it."""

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
    from dyelot.pipeline.jobs.schedule import Missed
    from dyelot.settings import Settings

_TICK = 0.5  # seconds between looks at the clock, which may jump while a machine sleeps


def serve(
    config: options.Job,
    port: Annotated[
        int | None,
        Option(metavar="N", min=0, max=65535, help="Of the UI. [default: 4200, or a free one]"),
    ] = None,
    store: options.StoreDir = None,
    allow_host: options.AllowHost = None,
) -> None:
    """Run a job on its schedule until stopped, with Prefect's UI on loopback."""
    settings = options.settings_from(config, store=store, allow_host=allow_host)
    from dyelot.cli.display import say
    from dyelot.cli.server import serving
    from dyelot.pipeline.jobs.lock import last_started
    from dyelot.pipeline.jobs.schedule import next_due
    from dyelot.store.lock import store_lock

    since = last_started(settings) or _now()
    next_due(settings, since)  # a job without a schedule is refused before the server starts
    flags = ["--store", settings.store, *(f"--allow-host={host}" for host in allow_host or ())]
    with store_lock(settings.store, name="serve.lock"), serving(port) as server:
        say(server.description())
        while True:
            due = _wait_until_due(settings, since)
            since = _now()
            server.revive()
            if status := _run([*_command(config, settings, due), *flags], server.environment()):
                say(
                    f"The run for {due.last} failed, with status {status}. The schedule goes on.",
                    style="red",
                )


def _now() -> dt.datetime:
    return dt.datetime.now(dt.UTC)


def _wait_until_due(settings: "Settings", since: dt.datetime) -> "Missed":
    """Return the dates that are owed, as soon as there are any."""
    from dyelot.cli.display import say
    from dyelot.pipeline.jobs.lock import last_started
    from dyelot.pipeline.jobs.schedule import missed, next_due

    if not missed(settings, since, _now()):
        say(f"Next run: {next_due(settings, since):%Y-%m-%d %H:%M %Z}")
    while not (due := missed(settings, since, _now())):
        time.sleep(_TICK)
    # A run that was killed has not had its turn, so its dates are still owed.
    owed = missed(settings, last_started(settings) or since, _now()) or due
    return due._replace(first=min(owed.first, due.first))


def _command(config: Path, settings: "Settings", due: "Missed") -> list[str]:
    """However many runs were missed, one catches up. It also loads the dated exports in between."""
    from dyelot.pipeline.jobs.dates import dated_kinds

    command = ["run", str(config.absolute()), "--date", str(due.last)]
    if due.first < due.last and dated_kinds(settings):
        command += ["--since", str(due.first)]
    return command


def _run(arguments: list[str], environment: dict[str, str]) -> int:
    own = {"DYELOT_PARENT": str(os.getpid())}
    with subprocess.Popen(
        [sys.executable, "-m", "dyelot", *arguments], env=os.environ | environment | own
    ) as run:
        try:
            return run.wait()
        except KeyboardInterrupt:
            run.terminate()
            raise
