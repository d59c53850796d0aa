"""The `dyelot qc` command, for quality control of dye batches against their standards."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dyelot.cli import options
from dyelot.cli.dry_run import print_dry_run
from dyelot.errors import InputError


def qc(
    source: Annotated[
        list[str] | None,
        Argument(
            metavar="FILE...",
            help="Measurements of standards and batches: QTX, MTF, xtf or mif files, or tables "
            "with a 'standard' column.",
        ),
    ] = None,
    store: options.StoreDir = None,
    config: options.Config = None,
    date: options.Date = None,
    formula: Annotated[
        str | None,
        Option(
            metavar="cmc|ciede2000",
            help="The colour-difference formula that decides whether a batch passes. [default: as "
            "last set, or else cmc]",
        ),
    ] = None,
    ratio: Annotated[
        str | None,
        Option(
            metavar="L:C",
            help="The lightness-to-chroma ratio (l:c) of the CMC formula. [default: as last set, "
            "or else 2:1]",
        ),
    ] = None,
    limit: Annotated[
        float | None,
        Option(
            metavar="DE",
            help="The largest colour difference (delta E) from the standard at which a batch "
            "passes. [default: as last set, or else 1]",
        ),
    ] = None,
    lights: Annotated[
        str | None,
        Option(
            metavar="NAME,...",
            help="The illuminants under which a batch must pass, separated by commas. [default: "
            "as last set, or else D65,A,FL11]",
        ),
    ] = None,
    observer: Annotated[
        int | None,
        Option(
            metavar="2|10",
            help="The CIE standard observer, in degrees. [default: as last set, or else 10]",
        ),
    ] = None,
    group_within: Annotated[
        float | None,
        Option(
            metavar="DE",
            help="The largest CMC colour difference between two batches in the same shade group. "
            "[default: as last set, or else 0.5]",
        ),
    ] = None,
    scale: Annotated[
        str | None,
        Option(
            metavar="percent|factor|N",
            help="The value that means 100% reflectance, if the files leave it unclear: 'percent' "
            "for 100, 'factor' for 1, or a number.",
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Save a copy of the lab page to this .html file.")
    ] = None,
    standard: Annotated[
        str | None,
        Option(
            metavar="NAME", help="Put only this standard in the --out file, to send to its mill."
        ),
    ] = None,
    columns: options.ColumnMap = None,
    query: options.Query = None,
    encoding: options.Encoding = None,
    date_order: options.DateOrder = None,
    allow_host: options.AllowHost = None,
    dry_run: options.DryRun = False,
) -> None:
    """Check dye batches against their colour standards.

    Each batch passes or fails, and the results are written to lab.html in the store. The store
    keeps the measured curves, and remembers options such as --formula and --limit for later runs.
    If you give no files, the batches already in the store are checked again.
    """
    flags = {
        "query": query,
        "source": source or None,
        "formula": formula,
        "ratio": ratio,
        "limit": limit,
        "lights": lights,
        "observer": observer,
        "group_within": group_within,
        "scale": scale,
    }
    table_flags = options.table_flags(columns, encoding, date_order)
    settings = options.load_settings_with_flags(
        config, allow_host, store=store, qc=flags | table_flags
    )
    changes_store = any(value is not None for value in flags.values())
    _check_output(out, standard, changes_store=changes_store)
    options.refuse_configured_inputs(out, settings, config)
    if dry_run:
        print_dry_run("qc", settings)
        return
    # With --out and nothing else, the page is only read from the store.
    if changes_store or not out:
        from dyelot.cli.session import flow_session

        with flow_session(settings) as session:
            session.check_store()
            import dyelot.report.lab  # noqa: F401  (a slow import, done while the server starts)
            from dyelot.flows.qc import qc_flow

            session.run(qc_flow, date=date)
    if out:
        from dyelot.cli.display import print_summary
        from dyelot.pipeline.jobs.lab_page import save_lab_page
        from dyelot.store.snapshot import Store

        print_summary(save_lab_page(Store(settings.store), out, standard))


def _check_output(out: Path | None, standard: str | None, *, changes_store: bool) -> None:
    if standard is not None and changes_store:
        raise InputError(
            "--standard only saves a page, but files and tolerances apply to every standard in the "
            "store. Run `dyelot qc` with those first, and then with --standard."
        )
    if out:
        from dyelot.io.readers.export import validate_output_path

        validate_output_path(out, [".html", ".htm"])
    elif standard is not None:
        raise InputError("--standard needs --out FILE.html, the file to save its page to")
