"""The commands for jobs: `dyelot init`, `run`, `backfill`, `deploy` and `undo`."""

import datetime as dt
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dyelot.cli import options
from dyelot.errors import InputError

_MAX_UNUSED_FILES_SHOWN = 10  # unused files


def init(
    folder: Annotated[Path, Argument(help="Where your exports and photos are.")] = Path(),
    config: Annotated[
        Path | None, Option(metavar="FILE", help="[default: FOLDER/dyelot.toml]")
    ] = None,
) -> None:
    """Write a commented config from what a folder holds."""
    from dyelot.cli.display import say
    from dyelot.pipeline.jobs.init import write_config

    target = config or folder / "dyelot.toml"
    contents = write_config(folder, target)
    for kind, sources in contents.sources.items():
        say(f"{kind}: {', '.join(sources)}")
    if contents.unused:
        unused = ", ".join(contents.unused[:_MAX_UNUSED_FILES_SHOWN])
        say(f"Not used, or not recognised as UTF-8 tables: {unused}", style="yellow")
    next_step = "Read it" if contents.sources else "Fill in a source"
    say(f"Wrote {target}. {next_step}, then: dyelot run {target}")
    if any("{date" in source for sources in contents.sources.values() for source in sources):
        say(f"For past days: dyelot backfill {target} --from DATE --to DATE")


def run(
    config: options.JobConfig,
    date: options.Date = None,
    since: Annotated[
        dt.date | None,
        Option(
            parser=options.parse_date, metavar="YYYY-MM-DD", help="Catch up from then at least."
        ),
    ] = None,
    store: options.StoreDir = None,
    workers: options.Workers = None,
    allow_host: options.AllowHost = None,
    confirm: options.Confirm = False,
    refresh: options.Refresh = False,
) -> None:
    """Run a job once: catalogue, spectra, qc, sales, stock and trends."""
    settings = options.load_settings_with_flags(
        config, store=store, workers=workers, allow_host=allow_host
    )
    settings = settings.override(downloads={"refresh": refresh or None})
    from dyelot.cli.precompile import compiling_ahead, later_steps
    from dyelot.cli.session import flow_session

    with flow_session(settings) as session, compiling_ahead(later_steps(settings)):
        session.check_store()
        if settings.catalogue.source:
            session.warm_workers()
        from dyelot.flows import job_flow

        session.run(job_flow, date=date, since=since, confirm=confirm)


def backfill(
    config: options.JobConfig,
    first: Annotated[dt.date, Option("--from", parser=options.parse_date, metavar="YYYY-MM-DD")],
    last: Annotated[
        dt.date, Option("--to", parser=options.parse_date, metavar="YYYY-MM-DD", help="Included.")
    ],
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would be loaded.")] = False,
    store: options.StoreDir = None,
    workers: options.Workers = None,
    allow_host: options.AllowHost = None,
    confirm: options.Confirm = False,
) -> None:
    """Load a job's exports for past dates, filling in {date}, and rebuild the trends once."""
    settings = options.load_settings_with_flags(
        config, store=store, workers=workers, allow_host=allow_host
    )
    if dry_run:
        from dyelot.cli.display import print_summary
        from dyelot.feedback.summary import Summary
        from dyelot.pipeline.jobs.dates import describe, plan_backfill

        facts, notes = describe(plan_backfill(settings, first, last), "would load")
        print_summary(
            Summary("Backfill, a dry run: nothing is changed", "", facts=facts, notes=notes)
        )
        return
    from dyelot.cli.session import flow_session

    with flow_session(settings) as session:
        session.check_store()
        from dyelot.flows import backfill_flow

        session.run(backfill_flow, first=first, last=last, confirm=confirm)


def deploy(
    config: options.JobConfig,
    pool: Annotated[str, Option(metavar="NAME", help="An existing work pool.")],
    name: Annotated[str | None, Option(metavar="NAME", help="[default: the config's name]")] = None,
) -> None:
    """Deploy a job to your Prefect server. Its workers need dyelot, the config and the store."""
    settings = options.load_settings_with_flags(config)
    from dyelot.cli.display import say
    from dyelot.cli.server import check_reachable
    from dyelot.flows.deployment import deploy_job, has_server

    if not has_server():
        raise InputError(
            "set PREFECT_API_URL to your team's server. Without one, use `dyelot serve`."
        )
    check_reachable()
    deploy_job(config, settings, pool, name or config.stem)
    say(f"Deployed dyelot-job/{name or config.stem} to the work pool {pool}.")


def undo(
    run_id: Annotated[str, Argument(metavar="RUN", help="Its id, as `dyelot status` shows it.")],
    store: options.StoreDir = None,
    config: options.Config = None,
) -> None:
    """Take back a load, and republish the tables as if it had never run."""
    settings = options.load_settings_with_flags(config, store=store)
    from dyelot.cli.display import print_summary
    from dyelot.pipeline.jobs.undo import undo as undo_run

    print_summary(undo_run(run_id, settings))
