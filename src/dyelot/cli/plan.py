"""`dyelot plan`, which needs no Prefect and changes no store."""

import datetime as dt
from pathlib import Path
from typing import Annotated

from typer import Option

from dyelot.cli import options


def plan(
    first: Annotated[
        dt.date, Option("--from", parser=options.day, metavar="YYYY-MM-DD", help="Its first day.")
    ],
    last: Annotated[
        dt.date, Option("--to", parser=options.day, metavar="YYYY-MM-DD", help="Its last day.")
    ],
    units: Annotated[int, Option(metavar="N", help="How many to buy in all.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .csv or .xlsx file.")],
    category: Annotated[str | None, Option(metavar="NAME", help="Only this category.")] = None,
    store: options.StoreDir = None,
    config: options.Config = None,
) -> None:
    """Spread a season's buy over colours, by the sales before it."""
    settings = options.settings_from(config, store=store)
    import dyelot
    from dyelot.cli.display import print_summary
    from dyelot.feedback.summary import Summary, pluralise
    from dyelot.io.readers.export import validate_output_path

    validate_output_path(out)
    tables = dyelot.Store(settings.store)
    tables.refuse_as_output(out)
    made = dyelot.plan(tables, first, last, units, category=category)
    made.save(out)
    actions = made.rows["action"].value_counts(sort=True).rows()
    facts = {
        "Planned": f"{pluralise(units, 'unit')} in {pluralise(made.rows.height, 'row')}",
        "Actions": ", ".join(f"{action}: {count:,}" for action, count in actions),
    }
    print_summary(Summary(f"Plan for {first} to {last}", str(out), facts=facts, notes=made.notes))
