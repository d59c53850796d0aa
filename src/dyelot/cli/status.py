"""The `dyelot status` command, which describes a store's contents, health and latest runs."""

import datetime as dt
import json
from typing import Annotated, Any

import typer

from dyelot.cli import options

_COUNT_KEY_BY_TITLE = {
    "Rows": "tables",
    "Items": "families",
    "Failed photos": "failures",
    "Flags": "flags",
}


def status(
    store: options.StoreDir = None,
    config: options.Config = None,
    check: Annotated[
        bool,
        typer.Option(
            "--check",
            help="Verify the contents of every file in the store, and exit with status 1 if any "
            "file is damaged.",
        ),
    ] = False,
    alert: Annotated[
        bool,
        typer.Option(
            "--alert",
            help="Exit with status 1 if the last run failed, a run is overdue, or the store is "
            "damaged. Use this for monitoring.",
        ),
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Show a store's contents, latest runs and failures."""
    settings = options.load_settings_with_flags(config, store=store)
    from dyelot.store.status import store_status

    store_info = store_status(settings.store, thorough=check)
    if alert:
        from dyelot.pipeline.jobs.alerts import find_alerts

        store_info["alerts"] = find_alerts(settings, dt.datetime.now(dt.UTC))
    if as_json:
        print(json.dumps(store_info, default=lambda moment: moment.isoformat()))
    else:
        _print_overview(store_info, check)
        if "runs" in store_info:
            _print_feeds_and_runs(store_info)
    if store_info.get("alerts") or ((check or alert) and store_info["damage"]):
        raise typer.Exit(1)


def _print_overview(store_info: dict[str, Any], checked: bool) -> None:
    """Print a store's counts, alerts and damage. `checked` says whether `--check` was given."""
    from dyelot.cli.display import print_rows
    from dyelot.feedback.summary import STALE_TRENDS_NOTE
    from dyelot.store.confidence import describe_confidence
    from dyelot.store.manifest import FORMAT

    rows = [("Store", store_info["store"])]
    for title, key in _COUNT_KEY_BY_TITLE.items():
        if key in store_info:
            counts = (f"{count:,} {name}" for name, count in store_info[key].items() if count)
            rows.append((title, ", ".join(counts) or "none"))
    # "certainty" counts items: "judged" is how many have a confidence for their colour, and the
    # "Doubtful" row says how many of those have a low one.
    if store_info.get("certainty", {}).get("judged"):
        rows.append(("Doubtful", describe_confidence(store_info["certainty"])))
    if "alerts" in store_info:
        rows += [("Alert", alert) for alert in store_info["alerts"] or ["none"]]
    if store_info["stale"]:
        rows.append(("Stale", STALE_TRENDS_NOTE))
    for name in store_info["strays"]:  # files in a table's folder that dyelot did not write
        advice = (
            "Move the file out of the table's folder, or other tools may read it as table data."
        )
        rows.append(("Stray", f"{name} is not dyelot's file. {advice}"))
    rows += [("Damaged", problem) for problem in store_info["damage"]]
    if store_info["damage"]:
        rows.append(("", "Restore the damaged files from a backup, or else run `dyelot repair`."))
    elif checked:
        rows.append(("Check", "no damage was found: the store is whole"))
    elif store_info["format"] < FORMAT:
        rows.append(("Check", "skipped for this store's older format. Pass --check to run it."))
    print_rows(rows)


def _print_feeds_and_runs(store_info: dict[str, Any]) -> None:
    """Print how recently each feed was loaded, and then a line for each of the latest runs.

    A feed is a named series of loads of one kind, such as the sales named "web". "Newest date" is
    the latest date that it was loaded for, and "Last loaded" is when its latest load finished.
    """
    from dyelot.cli.display import escape_control_characters, print_rows, stdout_console

    stdout_console.print()
    feeds = (
        (feed["kind"], feed["name"], feed["newest_date"], f"{feed['last_loaded']:%F %R} UTC")
        for feed in store_info["feeds"]
    )
    print_rows(feeds, ("Kind", "Feed", "Newest date", "Last loaded"))
    stdout_console.print()
    for run in store_info["runs"]:  # not a table, which could wrap a run's id
        description = " ".join(str(run[name]) for name in ("kind", "name", "date") if run[name])
        counts = ", ".join(
            f"{run[key]:,} {key}" for key in ("computed", "reused", "failed") if run[key]
        )
        line = f"{run['run_id']}  {run['status']:11} {description}  {run['message'] or counts}"
        stdout_console.print(escape_control_characters(line), soft_wrap=True)
