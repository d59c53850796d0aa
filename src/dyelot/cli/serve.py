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
    from dyelot.jobs.dates import job_kinds
    from dyelot.jobs.schedule import last_started, missed, next_due
    from dyelot.store.lock import store_lock

    job_kinds(settings)
    since = last_started(settings) or _now()
    next_due(settings, since)
    flags = ["--store", settings.store, *(f"--allow-host={host}" for host in allow_host or ())]
    with store_lock(settings.store, name="serve.lock"), serving(port) as server:
        say(server.description())
        while True:
            if not missed(settings, since, _now()):
                say(f"Next run: {next_due(settings, since):%Y-%m-%d %H:%M %Z}")
            while not (dates := missed(settings, since, _now())):
                time.sleep(_TICK)
            # A run that was killed has not had its turn, so its dates are still owed.
            owed = missed(settings, last_started(settings) or since, _now()) or dates
            since, dates = _now(), (min(owed[0], dates[0]), dates[1])
            server.revive()
            if status := _run([*_command(config, settings, *dates), *flags], server.environment()):
                say(
                    f"The run for {dates[1]} failed, with status {status}. The schedule goes on.",
                    style="red",
                )


def _now() -> dt.datetime:
    return dt.datetime.now(dt.UTC)


def _command(config: Path, settings: "Settings", first: dt.date, last: dt.date) -> list[str]:
    """However many runs were missed, one catches up. It also loads the dated exports in between."""
    from dyelot.jobs.dates import dated_kinds

    catch_up = ["--since", str(first)] if first < last and dated_kinds(settings) else []
    return ["run", str(config.absolute()), "--date", str(last), *catch_up]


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
