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
        list[str],
        Argument(
            metavar="COLOUR...",
            help="The colours to find, as hex codes, colour names or photo files.",
        ),
    ],
    store: options.StoreDir = None,
    config: options.Config = None,
    limit: Annotated[int, Option(metavar="N", help="The maximum number of items to show.")] = 20,
    category: Annotated[
        str | None, Option(metavar="NAME", help="Search only this product category.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Find items by colour, with the closest matches first.

    If you give several colours, an item must have all of them.
    """
    settings = options.load_settings_with_flags(config, store=store)
    import dyelot
    from dyelot.cli.display import print_message, print_rows, swatch

    matches = dyelot.search(dyelot.Store(settings.store), *colours, limit=limit, category=category)
    if matches.is_empty():
        print_message("No item matches the colours that you searched for.")
    elif as_json:
        print(matches.write_ndjson(), end="")
    else:
        rows = matches.select(*_HEADINGS).to_dicts()
        print_rows(((swatch(row["hex"]), *row.values()) for row in rows), ("", *_HEADINGS.values()))
