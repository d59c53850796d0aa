"""The `dyelot plan` command, which writes a buy plan. It only reads the store, without Prefect."""

import datetime as dt
import re
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from dyelot.cli import options


def _parse_units(text: str) -> int:
    """Parse a positive whole number, which may have separators between its thousands."""
    if re.fullmatch(r"0*[1-9][0-9]{0,17}|[1-9][0-9]{0,2}([,_ '][0-9]{3}){1,5}", text.strip()):
        return int(re.sub(r"\D", "", text))
    raise BadParameter(f"{text!r} is not a positive whole number, such as 5000 or 5,000")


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
    units: Annotated[
        int,
        Option(
            metavar="N",
            parser=_parse_units,
            help="The total number of units for the season, such as 5,000.",
        ),
    ],
    out: Annotated[
        Path, Option(metavar="FILE", help="The .csv or .xlsx file to write the plan to.")
    ],
    category: Annotated[
        str | None, Option(metavar="NAME", help="Plan for only this product category.")
    ] = None,
    by: Annotated[
        str,
        Option(
            metavar="family|shade|item",
            help="What each row is. 'item' plans the listed items that will be on sale.",
        ),
    ] = "shade",
    store: options.StoreDir = None,
    config: options.Config = None,
) -> None:
    """Plan how many units of each colour or item to buy for a season.

    The plan is based on the sales and stock from before the season starts.
    """
    settings = options.load_settings_with_flags(config, store=store)
    options.refuse_configured_inputs(out, settings, config)
    import dyelot
    from dyelot.cli.display import print_summary
    from dyelot.feedback.summary import Summary, pluralise
    from dyelot.io.readers.export import validate_output_path

    validate_output_path(out)
    snapshot = dyelot.Store(settings.store)
    snapshot.refuse_as_output(out)
    buy_plan = dyelot.plan(snapshot, first, last, units, category=category, by=by)
    buy_plan.save(out)
    rows = buy_plan.rows
    facts = {
        "Planned": f"{pluralise(units, 'unit')} in {pluralise(rows.height, 'row')}",
        "To buy": pluralise(int(rows["to_buy"].sum()), "unit"),
    }
    if "action" in rows.columns:
        counts = rows["action"].value_counts(sort=True).rows()
        facts["Actions"] = ", ".join(f"{action}: {count:,}" for action, count in counts)
    print_summary(
        Summary(f"Plan for {first} to {last}", str(out), facts=facts, notes=buy_plan.notes)
    )
