"""What a line of sales counts as, and what a feed adds up to."""

import polars as pl

from dyelot.feedback.summary import pluralise

QUANTITY = pl.col("quantity")
IS_ADJUSTMENT = (QUANTITY < 0) & pl.col("revenue").eq_missing(0.0)
"""Units written off at no price, such as damages: neither sold nor returned."""
RETURNED = pl.when((QUANTITY < 0) & ~IS_ADJUSTMENT).then(-QUANTITY).otherwise(0)
ADJUSTED = pl.when(IS_ADJUSTMENT).then(QUANTITY).otherwise(0)


def describe_sales(sales: pl.LazyFrame) -> dict[str, str]:
    """Return facts for a summary, which a user can check against their own system."""
    totals = (
        sales.group_by("currency")
        .agg(
            lines=pl.len(),
            units=QUANTITY.sum(),
            returns=RETURNED.sum(),
            adjusted=ADJUSTED.sum(),
            revenue=pl.col("revenue").sum(),
            priced=pl.col("revenue").count(),
            first=pl.col("date").min(),
            last=pl.col("date").max(),
        )
        .sort("currency")
        .collect(engine="streaming")
    )
    if totals.is_empty():
        return {"Lines": "no lines"}
    lines = pluralise(int(totals["lines"].sum()), "line")
    units = f"{totals['units'].sum():,} net, after {totals['returns'].sum():,} returned"
    written_off = -totals["adjusted"].sum()
    if written_off:
        units += f" and {written_off:,} written off"
    money = totals.filter(pl.col("priced") > 0).select("revenue", "currency").rows()
    revenues = [f"{amount:,.2f} {currency or ''}".strip() for amount, currency in money]
    unpriced = int((totals["lines"] - totals["priced"]).sum())
    if revenues and unpriced:
        revenues.append(f"none on {pluralise(unpriced, 'line')}")
    return {
        "Lines": f"{lines}, from {totals['first'].min()!s} to {totals['last'].max()!s}",
        "Units": units,
        "Revenue": "; ".join(revenues),
    }


def has_sales(sales: pl.LazyFrame) -> bool:
    """Whether there is anything to work out trends from."""
    return sales.head(1).collect().height > 0
