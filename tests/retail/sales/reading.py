"""Read a file of sales without a store."""

import polars as pl

from tests.running import write
from tests.sources import sales_of


def read(tmp_path, text, **sales):
    return sales_of(write(tmp_path / "s.csv", text), **sales)


def totals(file):
    """Each SKU's units and revenue."""
    lines = file.lines.drop_nulls("quantity").group_by("sku").agg(pl.sum("quantity", "revenue"))
    return {sku: (units, round(revenue, 2)) for sku, units, revenue in lines.rows()}
