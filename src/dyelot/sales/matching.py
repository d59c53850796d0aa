"""Match the SKUs of sales to items."""

import polars as pl

from dyelot.summary import counted

_SHOWN = 5


def _loose(sku: pl.Expr) -> pl.Expr:
    """Ignore what spreadsheets and tills change: leading zeros of a number, and letter case."""
    return (
        pl.when(sku.str.contains(r"^\d+$"))
        .then(sku.str.strip_chars_start("0"))
        .otherwise(sku.str.to_lowercase())
    )


def match_skus(sales: pl.LazyFrame, skus: pl.LazyFrame) -> pl.DataFrame:
    """Return the rows of `matches`: each SKU that sold, its item if it has one, and its weight."""
    quantity = pl.col("quantity")
    sold = sales.group_by("sku").agg(units=quantity.sum(), moved=quantity.abs().sum())
    found = sold.join(skus, on="sku", how="left").collect(engine="streaming")
    found = found.with_columns(how=pl.when(pl.col("item_id").is_not_null()).then(pl.lit("exact")))
    if not found["item_id"].has_nulls():
        return found
    stray = (
        found.lazy().filter(pl.col("item_id").is_null()).select("sku", key=_loose(pl.col("sku")))
    )
    loose = (
        stray.join(skus.select("item_id", key=_loose(pl.col("sku"))), on="key")
        .group_by("sku")
        .agg(pl.col("item_id").first(), choices=pl.col("item_id").n_unique())
        .filter(choices=1)
        .select(
            "sku",
            "item_id",
            how=pl.when(pl.col("sku").str.contains(r"^\d+$"))
            .then(pl.lit("zeros"))
            .otherwise(pl.lit("case")),
        )
    )
    return found.update(loose.collect(), on="sku")


def heaviest_unmatched(matches: pl.DataFrame, count: int) -> list[tuple[str, int]]:
    """Return unmatched SKUs with their net units, by the units that they moved either way."""
    stray = matches.filter(pl.col("item_id").is_null()).top_k(count, by=["moved", "sku"])
    stray = stray.sort("moved", "sku", descending=True)
    return stray.select(pl.col("sku").fill_null("(no SKU)"), "units").rows()


def matched_share(matches: pl.DataFrame) -> float:
    """Return the share of units, sold or returned, that have an item."""
    return float(matches.drop_nulls("item_id")["moved"].sum()) / max(
        float(matches["moved"].sum()), 1
    )


def describe_matches(matches: pl.DataFrame) -> tuple[dict[str, str], list[str]]:
    """Return facts and notes for a summary."""
    notes, share = [], matched_share(matches)
    for how, why in (("zeros", "but for leading zeros"), ("case", "but for letter case")):
        if (loose := matches.filter(how=how).sort("sku")).height:
            sku, item = loose.select("sku", "item_id").row(0)
            notes.append(
                f"Matched {counted(loose.height, 'SKU')} that agree {why}, such as {sku!r} to "
                f"{item!r}."
            )
    if stray := heaviest_unmatched(matches, _SHOWN):
        listed = ", ".join(f"{sku} ({units:,})" for sku, units in stray)
        notes.append(
            f"The heaviest unmatched SKUs, in units: {listed}. They match once a catalogue "
            "lists them."
        )
    return {"Matched": f"{min(share, 0.999) if stray else share:.1%} of units"}, notes
