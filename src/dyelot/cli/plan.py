"""The `dyelot plan` command, which writes a buy plan. It only reads the store, without Prefect."""

import datetime as dt
from pathlib import Path
from typing import Annotated

from typer import Option

from dyelot.cli import options


def plan(
    first: Annotated[
        dt.date,
        Option(
            "--from",
            parser=options.parse_date,
            metavar="YYYY-MM-DD",
            help="The first day of the season to plan.",
        ),
    ],
    last: Annotated[
        dt.date,
        Option(
            "--to",
            parser=options.parse_date,
            metavar="YYYY-MM-DD",
            help="The last day of the season to plan.",
        ),
    ],
    units: Annotated[int, Option(metavar="N", min=1, help="The total number of units to buy.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="The .csv or .xlsx file to write the plan to.")
    ],
    category: Annotated[
        str | None, Option(metavar="NAME", help="Plan for only this product category.")
    ] = None,
    store: options.StoreDir = None,
    config: options.Config = None,
) -> None:
    """Plan how many units of each colour to buy for a season.

    The plan is based on the sales and stock from before the season starts.
    """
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
