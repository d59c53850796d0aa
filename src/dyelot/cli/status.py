"""`dyelot status`."""

import json

from dyelot.cli import options


def status(
    store: options.StoreDir = None, config: options.Config = None, as_json: options.Json = False
) -> None:
    """Show what the store holds, how fresh it is, and what failed."""
    settings = options.settings_from(config, store=store)
    from dyelot.cli.display import out, print_rows, printable
    from dyelot.store.snapshot import Store
    from dyelot.store.status import store_status

    found = store_status(Store(settings.store))
    if as_json:
        print(json.dumps(found, default=lambda moment: moment.isoformat()))
        return
    counts = {"Rows": "tables", "Items": "families", "Failed photos": "failures", "Flags": "flags"}
    print_rows(
        [
            ("Store", found["store"]),
            *(
                (title, ", ".join(f"{n:,} {name}" for name, n in found[key].items() if n) or "none")
                for title, key in counts.items()
            ),
        ]
    )
    out.print()
    print_rows(
        (
            (feed["kind"], feed["name"], feed["newest_date"], f"{feed['last_loaded']:%F %R} UTC")
            for feed in found["feeds"]
        ),
        ("Kind", "Feed", "Newest date", "Last loaded"),
    )
    out.print()
    for run in found["runs"]:  # plain lines, so that an id is never wrapped
        what = " ".join(str(run[name]) for name in ("kind", "name", "date") if run[name])
        done = ", ".join(f"{run[n]:,} {n}" for n in ("computed", "reused", "failed") if run[n])
        line = f"{run['run_id']}  {run['status']:11} {what}  {run['message'] or done}"
        out.print(printable(line), soft_wrap=True)
