"""Each item's price in each week, from what was paid for it."""

import numpy as np

from dyelot.analysis.demand.arrays import Ints, Numbers, Reals, States
from dyelot.analysis.demand.life import DEAD
from dyelot.numeric.compiled import kernel, kernel_helper_without_refcounts

FULL_PRICE_SHARE = 0.97
"""A sale is marked down if it paid less than this share of the full price."""
SAME_PRICE = 0.9
"""Two colourways are compared only while the cheaper costs at least this share of the dearer."""
_SALES_FOR_PACE = 3  # this many weeks with a sale show how often an item sells
_MAX_COUPON_UNITS = 2  # so few units, cheaper than the weeks on both sides, had a coupon


@kernel
def weekly_prices(
    paid: Reals, units: Ints, life: States, full_prices: Reals, first_items: Numbers
) -> Reals:
    """Return the mean price by item and week, or that of the nearest sale, or else zero."""
    prices = np.zeros(paid.shape, np.float32)
    sold = np.zeros(paid.shape[1] + 1, np.int64)  # the weeks in which an item's price was seen
    for group in range(len(first_items) - 1):
        items = range(first_items[group], first_items[group + 1])
        scale = 0.0  # of what is paid, to the listed price: tax may be in only one of them
        for item in items:
            for week in range(paid.shape[1]):
                if units[item, week]:
                    prices[item, week] = paid[item, week] / units[item, week]
                    if full_prices[item]:
                        scale = max(scale, prices[item, week] / full_prices[item])
        for item in items:
            count = _list_priced_weeks(prices[item], life[item], scale * full_prices[item], sold)
            _forget_coupons(prices[item], units[item], sold[:count])
            _fill_between_sales(prices[item], sold[:count])
    return prices


@kernel
def price_depths(prices: Reals, full_prices: Reals, first_items: Numbers) -> Reals:
    """Return each week's price as a share of the full price, or 1 if the item has no price.

    The full price is the item's highest so far, or else its listed price. That is scaled by the
    most that its style is paid, since tax may be in only one of the two.
    """
    depths = np.ones(prices.shape, np.float32)
    scales = np.zeros(prices.shape[1], np.float32)
    for group in range(len(first_items) - 1):
        items = range(first_items[group], first_items[group + 1])
        for week in range(len(scales)):
            scales[week] = 0
        for item in items:
            for week in range(len(scales) if full_prices[item] else 0):
                scales[week] = max(scales[week], prices[item, week] / full_prices[item])
        for item in items:
            highest = np.float32(0)
            for week in range(len(scales) if prices[item, 0] else 0):
                highest = max(highest, prices[item, week], scales[week] * full_prices[item])
                depths[item, week] = prices[item, week] / highest
    return depths


@kernel_helper_without_refcounts
def _list_priced_weeks(prices: Reals, life: States, full_price: float, sold: Numbers) -> int:
    """List the weeks that have a price in `sold`, and return their count.

    An item that is first seen marked down, after weeks without a sale, began at its full price.
    """
    count, born = 0, -1
    for week in range(len(prices)):
        if born < 0 and life[week] != DEAD:
            born = week
        if prices[week] == 0:
            continue
        if count == 0 and 0 <= born < week and prices[week] < SAME_PRICE * full_price:
            prices[born], sold[0], count = full_price, born, 1
        sold[count] = week
        count += 1
    return count


@kernel_helper_without_refcounts
def _forget_coupons(prices: Reals, units: Ints, sold: Numbers) -> None:
    """Raise the price of a week in which a unit or two sold for less than before and after."""
    for n in range(1, len(sold) - 1):
        around = min(prices[sold[n - 1]], prices[sold[n + 1]])
        if units[sold[n]] <= _MAX_COUPON_UNITS:
            prices[sold[n]] = max(prices[sold[n]], around)


@kernel_helper_without_refcounts
def _fill_between_sales(prices: Reals, sold: Numbers) -> None:
    """Give a price to each week without a sale.

    A price is taken to change halfway between two sales, or nearer to the cheaper sale if the item
    sold often at that price.
    """
    start = 0
    for n in range(len(sold)):
        price, stop = prices[sold[n]], len(prices)
        if n + 1 < len(sold):
            half = (sold[n + 1] - sold[n] - 1) // 2
            stop = sold[n + 1] - half
            if prices[sold[n + 1]] < SAME_PRICE * price:
                stop = sold[n + 1] - min(
                    half, _usual_gap(sold, n + 1, min(n + 1 + _SALES_FOR_PACE, len(sold) - 1))
                )
            elif price < SAME_PRICE * prices[sold[n + 1]]:
                stop = sold[n] + 1 + min(half, _usual_gap(sold, max(n - _SALES_FOR_PACE, 0), n))
        for week in range(start, stop):
            prices[week] = price
        start = stop


@kernel_helper_without_refcounts
def _usual_gap(sold: Numbers, first: int, last: int) -> int:
    """Return the mean number of weeks without a sale between the sales from `first` to `last`."""
    if first == last:
        return _SALES_FOR_PACE
    return round(float(sold[last] - sold[first]) / (last - first) - 1)
