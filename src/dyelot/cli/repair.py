"""`dyelot repair`."""

from dyelot.cli import options


def repair(store: options.StoreDir = None, config: options.Config = None) -> None:
    """Rebuild a store's missing or altered files from the rest. A backup does better."""
    settings = options.settings_from(config, store=store)
    from dyelot.cli.display import print_summary
    from dyelot.pipeline.jobs import repair as repairing

    print_summary(repairing.repair(settings))
