"""The `--dry-run` option of the load commands, which needs neither a store nor Prefect."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dyelot.settings import Settings


def print_dry_run(kind: str, settings: "Settings") -> None:
    """Read the source for a kind of load, and print how it was interpreted. Nothing is stored."""
    from dyelot.cli.display import print_summary
    from dyelot.pipeline.loads import KINDS
    from dyelot.pipeline.loads.open_load import dry_run

    print_summary(dry_run(KINDS[kind], settings))
