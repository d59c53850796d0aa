"""A listing that waits on disk in shards, so that the later steps of a load have the memory."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from dyelot.products.catalogues.listing import Listing
from dyelot.store.shards import SpilledFrames, shard_filters
from dyelot.store.transaction import Transaction


class ListingShard(NamedTuple):
    """The part of a `Listing` whose item ids are in one range."""

    in_range: pl.Expr
    items: pl.DataFrame
    photos: pl.DataFrame


class ShardedListing:
    """A `Listing` that is split by item id. If it has several shards, they are on disk."""

    def __init__(self, listing: Listing, changes: Transaction) -> None:
        self.reading = listing.reading_with_totals()
        self.items, self.photos = SpilledFrames(changes), SpilledFrames(changes)
        self._ranges = shard_filters(listing.items.lazy())
        for in_range in self._ranges:
            for spilled, rows in ((self.items, listing.items), (self.photos, listing.photos)):
                spilled.add(rows.lazy().filter(in_range).collect(engine="streaming"))

    def shards(self) -> Iterator[ListingShard]:
        """Yield the shards, loading one at a time."""
        return map(ListingShard, self._ranges, self.items.iter_frames(), self.photos.iter_frames())
