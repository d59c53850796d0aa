"""Read a file of sales without a store."""

import polars as pl

from dyelot import Settings
from dyelot.retail.sales.read import read_sales
from tests.running import write


def read(tmp_path, text, **sales):
    return read_sales(str(write(tmp_path / "s.csv", text)), Settings().override(sales=sales))


def totals(file):
    """Each SKU's units and revenue."""
    lines = file.lines.drop_nulls("quantity").group_by("sku").agg(pl.sum("quantity", "revenue"))
    return {sku: (units, round(revenue, 2)) for sku, units, revenue in lines.rows()}
