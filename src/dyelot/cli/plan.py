"""The `dyelot plan` command, which writes a buy plan. It only reads the store, without Prefect."""

import datetime as dt
from pathlib import Path
from typing import Annotated

from typer import Option

from dyelot.cli import options


def plan(
    first: Annotated[
        dt.date,
        Option("--from", parser=options.parse_date, metavar="YYYY-MM-DD", help="Its first day."),
    ],
    last: Annotated[
        dt.date,
        Option("--to", parser=options.parse_date, metavar="YYYY-MM-DD", help="Its last day."),
    ],
    units: Annotated[int, Option(metavar="N", help="How many to buy in all.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .csv or .xlsx file.")],
    category: Annotated[str | None, Option(metavar="NAME", help="Only this category.")] = None,
    store: options.StoreDir = None,
    config: options.Config = None,
) -> None:
    """Spread a season's buy over colours, by the sales before it."""
    settings = options.load_settings_with_flags(config, store=store)
    import dyelot
    from dyelot.cli.display import print_summary
    from dyelot.feedback.summary import Summary, pluralise
    from dyelot.io.readers.export import validate_output_path

    validate_output_path(out)
    snapshot = dyelot.Store(settings.store)
    snapshot.refuse_as_output(out)
    buy_plan = dyelot.plan(snapshot, first, last, units, category=category)
    buy_plan.save(out)
    action_counts = buy_plan.rows["action"].value_counts(sort=True).rows()
    facts = {
        "Planned": f"{pluralise(units, 'unit')} in {pluralise(buy_plan.rows.height, 'row')}",
        "Actions": ", ".join(f"{action}: {count:,}" for action, count in action_counts),
    }
    print_summary(
        Summary(f"Plan for {first} to {last}", str(out), facts=facts, notes=buy_plan.notes)
    )
