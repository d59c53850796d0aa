"""Recognise a load that repeats the last one, so that its tables need not be derived again."""

from importlib.metadata import version

import polars as pl
import xxhash

from dyelot.colour.naming.version import naming_version
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer

# The kinds of run that can change what the next catalogue load would publish.
_RELEVANT_KINDS = ("catalogue", "calibrate", "repair")


def load_digest(tables: list[pl.LazyFrame], *settings: object) -> str:
    """Return a hash of what a load read, and of the version of dyelot that derives its tables.

    The order of a table's rows does not count.
    """
    total = pl.struct(pl.all()).hash().sum()
    sums = [
        (table.collect_schema().names(), table.select(total).collect(engine="streaming").item())
        for table in tables
    ]
    content = (version("dyelot"), naming_version(), sums, settings)
    return xxhash.xxh3_128_hexdigest(repr(content).encode())


def repeated_load(writer: Writer, run: Run) -> Run | None:
    """Return the previous load, if `run` changes nothing but the date of the latest listing.

    A store with several feeds never qualifies, because a new date may change which feed's details
    an item takes. Nor does a load within a backfill, whose earlier loads are not yet published.
    """
    if run.status != "running" or run.digest is None or run.computed or run.parent:
        return None
    earlier = [one for one in writer.runs[: run.number] if one.kind in _RELEVANT_KINDS]
    if not earlier or (earlier[-1].status, earlier[-1].digest) != ("completed", run.digest):
        return None
    previous = earlier[-1]
    others = [load for load in writer.loads("catalogue") if load is not run]
    is_latest = all(load.name == run.name and load.day <= previous.day for load in others)
    return previous if is_latest and previous.day <= run.day else None
