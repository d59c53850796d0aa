"""Convert revenue into the shop's main currency, as far as the exchange rates allow."""

from collections.abc import Mapping

import polars as pl

from dyelot.analysis.demand.shop import Shop
from dyelot.io.readers.distinct_values import map_categories


def exchange_rate(shop: Shop, rates: Mapping[str, float]) -> pl.Expr:
    """Return what one unit of each line's currency is worth in the main currency, or else null."""
    converted = rates_to_main(shop.currencies, rates)
    names = pl.Series(list(converted), dtype=pl.String)
    values = pl.Series(list(converted.values()), dtype=pl.Float64)
    others = map_categories(pl.col("currency"), names, values) if converted else None
    return pl.when(shop.in_main_currency).then(1.0).otherwise(others)


def rates_to_main(currencies: list[str | None], rates: Mapping[str, float]) -> dict[str, float]:
    """Return the value in the main currency, which is listed first, of each other that has one.

    The given `rates` are usually in the main currency. If that has a rate of its own, they are in
    the currency whose rate is 1, or else in the only one that has no rate.
    """
    main, *others = currencies or [None]
    unrated = [name for name in others if name and name not in rates]
    if main in rates and len(unrated) == 1 and 1 not in rates.values():
        rates = {**rates, unrated[0]: 1.0}
    main_rate = rates.get(main or "", 1.0)
    return {name: rates[name] / main_rate for name in others if name and name in rates}
