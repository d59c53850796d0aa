"""The `dyelot spectra` and `dyelot reconstruct` commands, which compress and decode spectra."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dyelot.cli import options
from dyelot.cli.dry_run import print_dry_run


def spectra(
    source: Annotated[
        list[str] | None, Argument(metavar="SOURCE...", help="Files or folders.")
    ] = None,
    dataset: Annotated[
        str | None, Option(metavar="NAME", help="Loading it again replaces it.")
    ] = None,
    append: Annotated[bool, Option("--append", help="Add to the dataset instead.")] = False,
    date: options.Date = None,
    store: options.StoreDir = None,
    config: options.Config = None,
    method: Annotated[
        str | None, Option(metavar="local|sc-pca|cc-pca|pca", help="[default: local]")
    ] = None,
    components: Annotated[
        int | None, Option(metavar="N", help="Numbers a spectrum. [default: 3]")
    ] = None,
    variance: Annotated[
        float | None, Option(metavar="SHARE", help="Or the variance to keep.")
    ] = None,
    max_delta_e: Annotated[
        float | None, Option(metavar="DE00", help="Or the largest colour error.")
    ] = None,
    clusters: Annotated[
        int | None, Option(metavar="K", help="[default: chosen on held-out rows]")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="DATASET", help="Reuse that dataset's model.")
    ] = None,
    illuminant: Annotated[
        str | None, Option(metavar="NAME", help="For Lab. [default: D65]")
    ] = None,
    observer: Annotated[int | None, Option(metavar="2|10", help="For Lab. [default: 2]")] = None,
    scale: Annotated[
        str | None, Option(metavar="percent|factor|N", help="The value of 100%.")
    ] = None,
    wavelengths: Annotated[
        str | None, Option(metavar="FIRST:LAST:STEP", help="For files without.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="PNG", help="Draw the errors.")] = None,
    workers: options.Workers = None,
    columns: options.ColumnMap = None,
    encoding: options.Encoding = None,
    allow_host: options.AllowHost = None,
    dry_run: options.DryRun = False,
) -> None:
    """Reduce measured spectra to a few numbers each, and publish them as a dataset."""
    size_flags = {"components": components, "variance": variance, "max_delta_e": max_delta_e}
    flags = {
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
    dataset: Annotated[str, Argument(metavar="DATASET")],
    out: Annotated[Path, Option(metavar="FILE", help="A .csv or .parquet file.")],
    store: options.StoreDir = None,
    config: options.Config = None,
) -> None:
    """Write a dataset's curves as a wide table of reflectance factors."""
    settings = options.load_settings_with_flags(config, store=store)
    from dyelot.cli.display import say
    from dyelot.feedback.summary import pluralise
    from dyelot.spectral.spectra.reconstruct import reconstruct as write_curves
    from dyelot.store.snapshot import Store

    count = write_curves(Store(settings.store), dataset, out)
    say(f"Wrote {pluralise(count, 'spectrum', 'spectra')} to {out}")
