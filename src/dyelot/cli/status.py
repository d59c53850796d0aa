"""`dyelot status`."""

import datetime as dt
import json
from typing import Annotated, Any

import typer

from dyelot.cli import options

_COUNTS = {"Rows": "tables", "Items": "families", "Failed photos": "failures", "Flags": "flags"}


def status(
    store: options.StoreDir = None,
    config: options.Config = None,
    check: Annotated[
        bool, typer.Option("--check", help="Verify every file, and exit 1 on any damage.")
    ] = False,
    alert: Annotated[
        bool,
        typer.Option(
            "--alert", help="Exit 1 if the last night failed or is missing, or on damage."
        ),
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Show what the store holds, how fresh it is, and what failed."""
    settings = options.settings_from(config, store=store)
    from dyelot.store.status import store_status

    found = store_status(settings.store, thorough=check)
    if alert:
        from dyelot.pipeline.jobs.alerts import alerts

        found["alerts"] = alerts(settings, dt.datetime.now(dt.UTC))
    if as_json:
        print(json.dumps(found, default=lambda moment: moment.isoformat()))
    else:
        _print_overview(found, check)
        if "runs" in found:
            _print_history(found)
    if found.get("alerts") or ((check or alert) and found["damage"]):
        raise typer.Exit(1)


def _print_overview(found: dict[str, Any], checked: bool) -> None:
    from dyelot.cli.display import print_rows
    from dyelot.feedback.summary import STALE
    from dyelot.store.confidence import describe_confidence
    from dyelot.store.manifest import FORMAT

    rows = [("Store", found["store"])]
    for title, key in _COUNTS.items():
        if key in found:
            counts = (f"{count:,} {name}" for name, count in found[key].items() if count)
            rows.append((title, ", ".join(counts) or "none"))
    if found.get("certainty", {}).get("judged"):
        rows.append(("Doubtful", describe_confidence(found["certainty"])))
    if "alerts" in found:
        rows += [("Alert", said) for said in found["alerts"] or ["none"]]
    if found["stale"]:
        rows.append(("Stale", STALE))
    for name in found["strays"]:
        rows.append(("Stray", f"{name} is not dyelot's. Other readers may take it for rows."))
    rows += [("Damaged", fault) for fault in found["damage"]]
    if found["damage"]:
        rows.append(("", "Restore that from a backup, or else run `dyelot repair`."))
    elif checked:
        rows.append(("Check", "the store is whole"))
    elif found["format"] < FORMAT:
        rows.append(("Check", "not done: a store of an older format is checked only with --check"))
    print_rows(rows)


def _print_history(found: dict[str, Any]) -> None:
    from dyelot.cli.display import out, print_rows, printable

    out.print()
    feeds = (
        (feed["kind"], feed["name"], feed["newest_date"], f"{feed['last_loaded']:%F %R} UTC")
        for feed in found["feeds"]
    )
    print_rows(feeds, ("Kind", "Feed", "Newest date", "Last loaded"))
    out.print()
    for run in found["runs"]:  # plain lines, so that an id is never wrapped
        what = " ".join(str(run[name]) for name in ("kind", "name", "date") if run[name])
        done = ", ".join(f"{run[n]:,} {n}" for n in ("computed", "reused", "failed") if run[n])
        line = f"{run['run_id']}  {run['status']:11} {what}  {run['message'] or done}"
        out.print(printable(line), soft_wrap=True)
