"""The commands for analysts: `dyelot sql` and `dyelot schema`."""

from typing import Annotated

from typer import Argument, Option

from dyelot.cli import options


def sql(
    query: Annotated[
        str,
        Argument(
            metavar="QUERY",
            help='A SELECT, such as "select family, count(*) from items group by 1".',
        ),
    ],
    store: options.StoreDir = None,
    config: options.Config = None,
    as_csv: Annotated[bool, Option("--csv", help="Print the rows as CSV.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print each row as a line of JSON.")] = False,
) -> None:
    """Query a store's tables with SQL.

    All the tables come from one commit. `dyelot schema` lists them.
    """
    settings = options.load_settings_with_flags(config, store=store)
    import dyelot
    from dyelot.cli.display import print_rows
    from dyelot.io.readers.export import as_spreadsheet_text

    rows = dyelot.Store(settings.store).sql(query)
    if as_json:
        print(rows.write_ndjson(), end="")
    elif as_csv:
        print(as_spreadsheet_text(rows).write_csv(), end="")
    else:
        print_rows(rows.iter_rows(), rows.columns)


def schema(
    dbt: Annotated[
        bool, Option("--dbt", help="Print a sources.yml with which dbt-duckdb reads the store.")
    ] = False,
    store: options.StoreDir = None,
    config: options.Config = None,
) -> None:
    """Describe every table and column, in Markdown or as dbt sources."""
    settings = options.load_settings_with_flags(config, store=store)
    from dyelot.store.dictionary import as_dbt_sources, as_markdown

    print(as_dbt_sources(settings.store) if dbt else as_markdown(), end="")
