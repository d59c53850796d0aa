"""The `dyelot search` command, which finds items by colour."""

from typing import Annotated

from typer import Argument, Option

from dyelot.cli import options

_HEADINGS = {
    "item_id": "Item",
    **{name: name.title() for name in ("hex", "family", "shade", "distance", "category", "title")},
}


def search(
    colours: Annotated[
        list[str], Argument(metavar="COLOUR...", help="Hex codes, names or photos.")
    ],
    store: options.StoreDir = None,
    config: options.Config = None,
    limit: Annotated[int, Option(metavar="N", help="How many items.")] = 20,
    category: Annotated[str | None, Option(metavar="NAME", help="Only this category.")] = None,
    as_json: options.Json = False,
) -> None:
    """Find the items that show all of these colours, nearest first."""
    settings = options.load_settings_with_flags(config, store=store)
    import dyelot
    from dyelot.cli.display import print_rows, say, swatch

    matches = dyelot.search(dyelot.Store(settings.store), *colours, limit=limit, category=category)
    if matches.is_empty():
        say("No item has such a colour.")
    elif as_json:
        print(matches.write_ndjson(), end="")
    else:
        rows = matches.select(*_HEADINGS).to_dicts()
        print_rows(((swatch(row["hex"]), *row.values()) for row in rows), ("", *_HEADINGS.values()))
