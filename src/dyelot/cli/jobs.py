"""The commands for jobs: `dyelot init`, `run`, `backfill`, `deploy` and `undo`."""

import datetime as dt
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dyelot.cli import options
from dyelot.errors import InputError

_MAX_UNUSED_FILES_SHOWN = 10


def init(
    folder: Annotated[
        Path, Argument(help="The folder that holds your exports and photos.")
    ] = Path(),
    config: Annotated[
        Path | None,
        Option(metavar="FILE", help="The config file to write. [default: FOLDER/dyelot.toml]"),
    ] = None,
) -> None:
    """Write a job's config file for the data in a folder.

    The exports and photos that are recognised become the job's sources. Every other setting is
    explained in a comment.
    """
    from dyelot.cli.display import print_message
    from dyelot.pipeline.jobs.init import write_config

    target = config or folder / "dyelot.toml"
    contents = write_config(folder, target)
    for kind, sources in contents.sources.items():
        print_message(f"{kind}: {', '.join(sources)}")
    if contents.unused:
        unused = ", ".join(contents.unused[:_MAX_UNUSED_FILES_SHOWN])
        print_message(
            "These files were left out of the config, because they are not needed or were not "
            f"recognised as UTF-8 tables: {unused}",
            style="yellow",
        )
    next_step = (
        "Check its settings"
        if contents.sources
        else "No data was recognised, so set a `source` in it"
    )
    print_message(f"Wrote {target}. {next_step}, then run: dyelot run {target}")
    if any("{date" in source for sources in contents.sources.values() for source in sources):
        print_message(
            f"To load the exports of past dates, run: dyelot backfill {target} --from DATE --to "
            "DATE"
        )


def run(
    config: options.JobConfig,
    date: options.Date = None,
    since: Annotated[
        dt.date | None,
        Option(
            parser=options.parse_date,
            metavar="YYYY-MM-DD",
            help="When looking for daily exports that earlier runs missed, go back at least to "
            "this date.",
        ),
    ] = None,
    store: options.StoreDir = None,
    workers: options.Workers = None,
    allow_host: options.AllowHost = None,
    confirm: options.Confirm = False,
    refresh: options.Refresh = False,
) -> None:
    """Run all the steps of a job once.

    The job loads each source that its config names (catalogue, spectra, qc, sales and stock), and
    then updates the trends. If a source has {date} in its path, the exports of any dates that
    earlier runs missed are loaded first.
    """
    settings = options.load_settings_with_flags(
        config, store=store, workers=workers, allow_host=allow_host
    )
    settings = settings.override(downloads={"refresh": refresh or None})
    from dyelot.cli.precompile import modules_to_precompile, precompile_in_background
    from dyelot.cli.session import flow_session

    with (
        flow_session(settings) as session,
        precompile_in_background(modules_to_precompile(settings)),
    ):
        session.check_store(is_job=True)
        if settings.catalogue.source:
            session.start_photo_workers()
        from dyelot.flows import job_flow

        session.run(job_flow, date=date, since=since, confirm=confirm)


def backfill(
    config: options.JobConfig,
    first: Annotated[
        dt.date,
        Option(
            "--from",
            parser=options.parse_date,
            metavar="YYYY-MM-DD",
            help="The first date to load.",
        ),
    ],
    last: Annotated[
        dt.date,
        Option(
            "--to",
            parser=options.parse_date,
            metavar="YYYY-MM-DD",
            help="The last date to load, inclusive.",
        ),
    ],
    dry_run: Annotated[
        bool,
        Option(
            "--dry-run", help="List the dates that would be loaded, without changing the store."
        ),
    ] = False,
    store: options.StoreDir = None,
    workers: options.Workers = None,
    allow_host: options.AllowHost = None,
    confirm: options.Confirm = False,
) -> None:
    """Load a job's exports for a range of past dates.

    Each date in turn is filled in for {date} in the job's sources. The trends are rebuilt once, at
    the end.
    """
    settings = options.load_settings_with_flags(
        config, store=store, workers=workers, allow_host=allow_host
    )
    if dry_run:
        from dyelot.cli.display import print_summary
        from dyelot.feedback.summary import Summary
        from dyelot.pipeline.jobs.dated_exports import describe_exports, plan_backfill

        facts, notes = describe_exports(plan_backfill(settings, first, last), "would load")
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
    pool: Annotated[
        str, Option(metavar="NAME", help="The existing Prefect work pool that will run the job.")
    ],
    name: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The name of the deployment. [default: the config file's name, without its "
            "extension]",
        ),
    ] = None,
    image: Annotated[
        str | None,
        Option(
            metavar="NAME:TAG",
            help="The container image that has dyelot, for a Docker or a Kubernetes work pool.",
        ),
    ] = None,
) -> None:
    """Deploy a job to your own Prefect server.

    The deployment carries the job's settings, so its workers need dyelot but no config file. Deploy
    again after you change the file.
    """
    from dyelot.settings import load_settings

    settings = load_settings(config)
    from dyelot.cli.display import print_message
    from dyelot.cli.server import check_server_reachable
    from dyelot.flows.deployment import deploy_job, has_server

    if not has_server():
        raise InputError(
            "no Prefect server is configured to deploy to. Set PREFECT_API_URL to your server's "
            "address, or use `dyelot serve` to run the job on its schedule without a server."
        )
    check_server_reachable()
    needs = deploy_job(config, settings, pool, name or config.stem, image)
    print_message(f"Deployed dyelot-job/{name or config.stem} to the work pool {pool}.")
    if needs:
        print_message(f"Its workers need {'; '.join(needs)}.")


def compile() -> None:
    """Compile dyelot's numerical code now, so that no run has to.

    Use this when you build an image for workers that start empty.
    """
    from dyelot.cli.display import print_message
    from dyelot.cli.precompile import compile_everything

    compile_everything()
    print_message("The numerical code is compiled.")


def undo(
    run_id: Annotated[
        str, Argument(metavar="RUN", help="The id of the run to undo, as `dyelot status` shows it.")
    ],
    store: options.StoreDir = None,
    config: options.Config = None,
) -> None:
    """Undo a load, as if it had never run.

    The store's tables are published again without the data from that load.
    """
    settings = options.load_settings_with_flags(config, store=store)
    from dyelot.cli.display import print_summary
    from dyelot.pipeline.jobs.undo import undo as undo_run

    print_summary(undo_run(run_id, settings))
