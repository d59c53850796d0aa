"""Read the `stock` table day by day, with its SKUs and places numbered.

The table may be far larger than memory, so only a few days are held at a time.
"""

import datetime as dt
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby

import numpy as np
import polars as pl

from dyelot.analysis.demand.arrays import Ints
from dyelot.analysis.demand.shop import LOCATION_KEY, Shop
from dyelot.analysis.demand.standing_stock import MAX_UNITS, NOWHERE, UNKNOWN, PlaceCount
from dyelot.io.readings.vocabulary import load_vocabulary
from dyelot.numeric.compiled import kernel
from dyelot.retail.sales.matching import SKU_KEY, match_skus, within_feeds

_ROWS_AT_A_TIME = 2_000_000
_MAX_PAIRS = 200_000_000  # of a place and a SKU; the smallest places beyond that are joined
_PLACE_KEY = pl.col("feed").hash() ^ pl.col("location").hash(seed=1)


class CountTable:
    """A store's counts of stock, matched to a shop's SKUs."""

    def __init__(self, shop: Shop, until: dt.date | None = None) -> None:
        """Counts that are later than the day `until` are left out."""
        self._shop = shop
        self._table = shop.read("stock")
        if until:
            self._table = self._table.filter(pl.col("date") <= until)
        self._links = shop.skus.select("key", "sku")
        self.unmatched: set[str] = set()
        """The SKUs that match no item. It is filled in as the counts are read."""
        self.receipts: list[pl.DataFrame] = []
        """The `date`, `sku` and units `received` of each delivery. It is filled in likewise."""

    @cached_property
    def _sizes(self) -> pl.DataFrame:
        """The number of rows of each feed, location and date, as `len`."""
        return self._table.group_by("feed", "location", "date").len().collect(engine="streaming")

    @cached_property
    def dates(self) -> pl.Series:
        """The days on which anything was counted, in order."""
        return self._sizes["date"].unique().sort()

    @cached_property
    def places(self) -> pl.DataFrame:
        """The `feed` and `location` behind each `place`, the largest first."""
        places = self._sizes.group_by("feed", "location").agg(pl.sum("len"))
        most = max(_MAX_PAIRS // max(self._shop.skus.height, 1), 1)
        numbers = pl.int_range(pl.len(), dtype=pl.Int32).clip(upper_bound=most - 1)
        return places.sort(-pl.col("len").cast(pl.Int64), "feed", "location").with_columns(
            place=numbers
        )

    def rivals(self) -> list[list[int]]:
        """Return, for each place, the others of its feed that count the same stock."""
        places = self.places.unique("place", keep="first", maintain_order=True).rows(named=True)
        return [
            [
                other["place"]
                for other in places
                if other["feed"] == own["feed"]
                and (other["location"] is None) != (own["location"] is None)
            ]
            for own in places
        ]

    def shops(self) -> list[int]:
        """Return the places that have a name, apart from those that are named like a warehouse."""
        warehouse = load_vocabulary("stock").words("warehouse")
        named = self.places.drop_nulls("location").select("place", "location").rows()
        return sorted({place for place, name in named if not warehouse.found_in(name)})

    def place_of_each_location(self) -> Ints:
        """Return the place of each of the sales' locations, in any letter case, or `NOWHERE`."""
        named = self.places.drop_nulls("location").select(LOCATION_KEY, "place")
        places = dict(named.reverse().rows())
        return np.array([places.get(name, NOWHERE) for name in self._shop.locations], np.int32)

    def days(self) -> Iterator[tuple[int, dict[int, PlaceCount]]]:
        """Yield each day, as days since 1970, with the count of each place that has one."""
        sizes = self._sizes.group_by("date").agg(pl.sum("len").cast(pl.Int64)).sort("date")
        batch = (pl.col("len").cum_sum() - pl.col("len")) // _ROWS_AT_A_TIME
        for _, dates in sizes.group_by(batch, maintain_order=True):
            rows = self._read(dates["date"][0], dates["date"][-1])
            parts = rows.partition_by("day", "place", as_dict=True, include_key=False)
            del rows  # the parts are copies, and each is freed as soon as it has been used
            for day, keys in groupby(sorted(parts), key=lambda key: key[0]):
                yield day, {place: self._as_count(parts.pop((day, place))) for _, place in keys}

    def _read(self, first: dt.date, last: dt.date) -> pl.DataFrame:
        """Return the `day`, `place`, `sku`, `on_hand` and `received` of some days' counts."""
        rows = self._table.filter(pl.col("date").is_between(first, last))
        rows = within_feeds(rows.with_columns(place_key=_PLACE_KEY), self._shop.read("feed_skus"))
        places = self.places.lazy().select("place", place_key=_PLACE_KEY)
        units = pl.col("on_hand", "received").clip(-MAX_UNITS, MAX_UNITS).cast(pl.Int32)
        numbered = rows.select(units, "place_key", day=pl.col("date").cast(pl.Int32), key=SKU_KEY)

        def matched() -> pl.DataFrame:
            with_skus = numbered.join(self._links.lazy(), on="key", how="left")
            with_places = with_skus.join(places, on="place_key").drop("key", "place_key")
            return with_places.collect(engine="streaming")

        counts = matched()
        if counts["sku"].has_nulls() and self._link_near_matches(rows):
            counts = matched()
        if counts["sku"].has_nulls():
            counts = counts.drop_nulls("sku")
        if counts["received"].count():
            received = (
                counts.filter(pl.col("received") != 0)
                .group_by("day", "sku")
                .agg(pl.col("received").cast(pl.Int64).sum())
            )
            self.receipts.append(
                received.select("sku", "received", date=pl.col("day").cast(pl.Date))
            )
        return counts

    def _link_near_matches(self, rows: pl.LazyFrame) -> bool:
        """Link the SKUs that match but for letter case or zeros, and return whether any did."""
        shop = self._shop
        unknown = rows.select("sku", key=SKU_KEY).join(self._links.lazy(), on="key", how="anti")
        names = (
            set(unknown.select("sku").unique().collect(engine="streaming")["sku"]) - self.unmatched
        )
        if not names:
            return False
        lines = pl.LazyFrame({"sku": sorted(names)}).with_columns(feed=pl.lit(""), quantity=1)
        matches = match_skus(lines, shop.read("skus"), shop.read("feed_skus"))
        self.unmatched.update(matches.inexact.filter(pl.col("item_id").is_null())["sku"])
        links = shop.near_match_links(matches)
        self._links = pl.concat([self._links, links])
        return links.height > 0

    def _as_count(self, rows: pl.DataFrame) -> PlaceCount:
        """Spread one place's rows of one day over all the SKUs."""
        skus, count = rows["sku"].cast(pl.Int32).to_numpy(writable=True), self._shop.skus.height
        on_hand = _add_up(skus, rows["on_hand"].fill_null(UNKNOWN).to_numpy(writable=True), count)
        if not rows["received"].count():
            return PlaceCount(on_hand, None)
        received = np.bincount(skus, rows["received"].fill_null(0).to_numpy(), count)
        return PlaceCount(on_hand, received.clip(-MAX_UNITS, MAX_UNITS).astype(np.int32))


@kernel
def _add_up(skus: Ints, on_hand: Ints, sku_count: int) -> Ints:
    """Return each SKU's total over some rows, or `UNKNOWN` if no row counts it."""
    totals = np.full(sku_count, UNKNOWN, np.int32)
    for row in range(len(skus)):
        if on_hand[row] != UNKNOWN:
            totals[skus[row]] = min(max(totals[skus[row]], 0) + on_hand[row], MAX_UNITS)
    return totals
