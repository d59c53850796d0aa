"""Precompile the numba kernels that the trends use, so that the first real run need not wait."""

import datetime as dt

import polars as pl

from dyelot.analysis.trends.publish import compute_trends
from dyelot.settings import TrendsSettings
from dyelot.store.schemas import SCHEMAS, conform

_FIRST_DAY = dt.date(2024, 1, 1)
_WEEK_COUNT = 12
_ITEM_COUNT = 24


def warm_up() -> None:
    """Compile the trends' numba kernels by computing the trends of a tiny synthetic shop.

    The shop has styles, prices, locations and stock, so that every kernel is called.
    """
    item_number = pl.int_range(_ITEM_COUNT)
    family = pl.when(item_number % 2 == 0).then(pl.lit("red")).otherwise(pl.lit("blue"))
    items = pl.select(
        item_id=item_number,
        sku=item_number,
        style=item_number // 2,
        family=family,
        shade=family,
        full_price=10,
    ).with_columns(feed=pl.lit("main"), category=pl.lit("Tops"), valid_from=_FIRST_DAY)
    weeks = pl.DataFrame(
        {"date": [_FIRST_DAY + dt.timedelta(weeks=week) for week in range(_WEEK_COUNT)]}
    )
    units = 5 + pl.int_range(pl.len()) % 7
    lines = items.join(weeks, how="cross").with_columns(
        quantity=units, price=10, revenue=10 * units, on_hand=50, location=units % 2
    )
    tables = dict.fromkeys(("items", "skus", "listings", "prices"), items)
    tables |= dict.fromkeys(("sales", "stock"), lines)

    def read_table(name: str) -> pl.LazyFrame:
        """Return a table of the synthetic shop, or an empty table if the shop has no such data."""
        if name not in tables:
            return pl.LazyFrame(schema=SCHEMAS[name])
        return conform(SCHEMAS[name], tables[name], pad=True)

    compute_trends(read_table, TrendsSettings(), _FIRST_DAY + dt.timedelta(weeks=_WEEK_COUNT))
