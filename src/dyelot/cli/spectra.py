"""The `dyelot spectra` and `dyelot reconstruct` commands, which compress and decode spectra."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dyelot.cli import options
from dyelot.cli.dry_run import print_dry_run


def spectra(
    source: Annotated[
        list[str] | None,
        Argument(
            metavar="SOURCE...", help="The files of measured spectra, or folders of such files."
        ),
    ] = None,
    dataset: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The name to store the spectra under. An existing dataset with this name is "
            "replaced, unless you pass --append.",
        ),
    ] = None,
    append: Annotated[
        bool,
        Option(
            "--append", help="Add the spectra to the dataset instead of replacing its contents."
        ),
    ] = False,
    date: options.Date = None,
    store: options.StoreDir = None,
    config: options.Config = None,
    method: Annotated[
        str | None,
        Option(
            metavar="local|sc-pca|cc-pca|pca",
            help="The compression method. 'local' minimises both curve and colour error, 'sc-pca' "
            "and 'cc-pca' apply PCA within clusters of similar curves or colours, and 'pca' "
            "is plain PCA. [default: local]",
        ),
    ] = None,
    components: Annotated[
        int | None,
        Option(
            metavar="N", help="The number of coefficients to keep for each spectrum. [default: 3]"
        ),
    ] = None,
    variance: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Keep enough coefficients to explain this share of the variance, such as 0.99. "
            "Use this instead of --components, with one of the PCA methods.",
        ),
    ] = None,
    max_delta_e: Annotated[
        float | None,
        Option(
            metavar="DE00",
            help="Keep enough coefficients to hold the colour error (CIEDE2000) within this "
            "limit. Use this instead of --components.",
        ),
    ] = None,
    clusters: Annotated[
        int | None,
        Option(
            metavar="K",
            help="The number of clusters to group the spectra into. [default: chosen by testing "
            "on held-out spectra]",
        ),
    ] = None,
    model: Annotated[
        str | None,
        Option(
            metavar="DATASET",
            help="The name of an existing dataset whose compression model is reused, instead of "
            "fitting a new model.",
        ),
    ] = None,
    illuminant: Annotated[
        str | None,
        Option(metavar="NAME", help="The illuminant for calculating Lab values. [default: D65]"),
    ] = None,
    observer: Annotated[
        int | None,
        Option(
            metavar="2|10",
            help="The CIE standard observer for calculating Lab values, in degrees. [default: 2]",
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
    wavelengths: Annotated[
        str | None,
        Option(
            metavar="FIRST:LAST:STEP",
            help="The wavelengths in nm, such as 400:700:10, for files that do not state them.",
        ),
    ] = None,
    plot: Annotated[
        Path | None,
        Option(metavar="PNG", help="Save a plot of the reconstruction errors to this image file."),
    ] = None,
    workers: options.Workers = None,
    columns: options.ColumnMap = None,
    query: options.Query = None,
    encoding: options.Encoding = None,
    allow_host: options.AllowHost = None,
    dry_run: options.DryRun = False,
) -> None:
    """Load reflectance spectra, and compress them into a dataset.

    Each measured spectrum is reduced to a few coefficients, from which `dyelot reconstruct` can
    rebuild its curve.
    """
    size_flags = {"components": components, "variance": variance, "max_delta_e": max_delta_e}
    flags = {
        "query": query,
        "source": source or None,
        "dataset": dataset,
        "append": append or None,
        "method": method,
        "clusters": clusters,
        "model": model,
    }
    reading_flags = {
        "illuminant": illuminant,
        "observer": observer,
        "scale": scale,
        "wavelengths": wavelengths,
    }
    settings = options.load_settings_with_flags(
        config,
        allow_host,
        store=store,
        workers=workers,
        spectra={
            **flags,
            **reading_flags,
            **size_flags,
            **options.table_flags(columns, encoding, None),
        },
    )
    if dry_run:
        print_dry_run("spectra", settings)
        return
    from dyelot.cli.session import flow_session

    with flow_session(settings) as session:
        session.check_store()
        from dyelot.flows.spectra import spectra_flow

        session.run(spectra_flow, date=date, plot=plot)


def reconstruct(
    dataset: Annotated[
        str, Argument(metavar="DATASET", help="The name of a dataset that `dyelot spectra` loaded.")
    ],
    out: Annotated[
        Path, Option(metavar="FILE", help="The .csv or .parquet file to write the curves to.")
    ],
    store: options.StoreDir = None,
    config: options.Config = None,
) -> None:
    """Rebuild a dataset's reflectance curves, and save them.

    The table has a row for each spectrum and a column for each wavelength. The values are
    reflectance factors, where 1 means 100%.
    """
    settings = options.load_settings_with_flags(config, store=store)
    options.refuse_configured_inputs(out, settings, config)
    from dyelot.cli.display import print_message
    from dyelot.feedback.summary import pluralise
    from dyelot.spectral.spectra.reconstruct import reconstruct as write_curves
    from dyelot.store.snapshot import Store

    count = write_curves(Store(settings.store), dataset, out)
    print_message(f"Wrote {pluralise(count, 'spectrum', 'spectra')} to {out}")
