"""Match a SKU whose leading zeros or letter case a spreadsheet or a till has changed."""

import polars as pl


def loose_matches(strays: pl.DataFrame, skus: pl.LazyFrame) -> pl.DataFrame:
    """Return each stray `sku` that fits just one `item_id`, which SKU it `resembles`, and `how`.

    `strays` has the distinct SKUs that have no exact match in `skus`.
    """
    if strays.is_empty():
        skus = skus.clear()  # spares reading them
    sku = pl.col("sku")
    is_number = sku.str.contains(r"^\d+$")
    text = sku.str.normalize("NFC").str.to_lowercase()  # a Mac may write an accent separately
    key = pl.when(is_number).then(sku.str.strip_chars_start("0")).otherwise(text)
    how = pl.when(is_number).then(pl.lit("zeros")).otherwise(pl.lit("case"))
    return (
        strays.lazy()
        .select("sku", key=key)
        .join(skus.select("item_id", resembles="sku", key=key), on="key")
        .group_by("sku")
        .agg(pl.col("item_id", "resembles").min(), choices=pl.col("item_id").n_unique())
        .filter(choices=1)
        .select("sku", "item_id", "resembles", how=how)
        .collect()
    )
