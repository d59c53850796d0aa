"""The `dyelot repair` command, which rebuilds the damaged files of a store."""

from dyelot.cli import options


def repair(store: options.StoreDir = None, config: options.Config = None) -> None:
    """Rebuild a store's missing or altered files.

    The files are rebuilt from the rest of the store, which cannot always recover everything. If you
    have a backup, restore the files from the backup instead.
    """
    settings = options.load_settings_with_flags(config, store=store)
    from dyelot.cli.display import print_summary
    from dyelot.pipeline.jobs.repair import repair as repair_store

    print_summary(repair_store(settings))
