"""The parts of vendors' presets that SQL on single rows cannot express."""

from collections.abc import Callable

import polars as pl

from dyelot.io.readers.amounts import try_parse_amounts
from dyelot.io.readings.feed_file import FeedFile


def _note_shopify_order_amounts(file: FeedFile) -> None:
    """Note the partial refunds and the discounts on whole orders, which name no lines."""
    rows, amounts = file.rows, {}
    if "refunded_amount" in rows and file.has("status"):
        is_partial = pl.col("status").cast(pl.String).str.to_lowercase() != "refunded"
        amounts["refunded in part"] = _total(rows.filter(is_partial)["refunded_amount"])
    if "whole_discount" in rows:
        of_lines = float(rows["discount"].abs().sum()) if file.has("discount") else 0
        amounts["discounted on whole orders"] = _total(rows["whole_discount"]) - of_lines
    for what, amount in amounts.items():
        if round(amount, 2) > 0:
            file.note(
                f"{amount:,.2f} was {what}. The export does not say for which lines, so it is not "
                "taken off. Shopify's sales report by variant has it."
            )


def _total(texts: pl.Series) -> float:
    amounts = try_parse_amounts(texts)
    return 0 if amounts is None else float(amounts.sum())


def _count_magento_parts_once(file: FeedFile) -> None:
    """Keep either the row of a configurable product or a bundle, or the rows of its parts.

    A configurable product has the money, and its one part has the variant's SKU. A bundle's parts
    are kept instead of the bundle if they have totals of their own.
    """
    if "parent" not in file.rows:
        return
    is_part = ~pl.col("parent").str.to_lowercase().is_in(["null", "\\n", "0"])
    total = file.chosen("revenue")
    if "item" in file.rows and "product_type" in file.rows:
        by_parent = file.rows.filter(is_part).group_by(item="parent")
        parts = by_parent.agg(
            variant=pl.first("sku"), has_totals=(pl.col(total) != 0).any() if total else False
        )
        rows = file.rows.join(parts, on="item", how="left", maintain_order="left")
        variant = pl.when(pl.col("product_type") == "configurable").then("variant")
        file.rows = rows.with_columns(sku=pl.coalesce(variant, "sku"))
        bundles = rows.filter("has_totals", product_type="bundle")["item"].implode()
        is_part = (is_part & ~pl.col("parent").is_in(bundles)) | pl.col("item").is_in(bundles)
    file.drop_rows(is_part, "repeating another row of the same item")


VENDOR_CODE: dict[str, Callable[[FeedFile], None]] = {
    "shopify_orders": _note_shopify_order_amounts,
    "magento_parts": _count_magento_parts_once,
}
"""The functions that a preset's `code` may name. Each finds the preset's `columns` in the rows."""
