"""Sales and trends beside bare Polars, which checks nothing and makes one table."""

from pathlib import Path

import polars as pl

import dyelot
from benchmarks.inputs import stock_store, write_sales
from benchmarks.measuring import DYELOT, last_run_seconds, run, seconds, show


def bare_load(source: Path, target: Path) -> None:
    """Read, type and write."""
    lines = pl.scan_csv(source, schema_overrides={"order_id": pl.String})
    lines.with_columns(
        pl.col("date").str.head(10).str.to_date("%F"), revenue=pl.col("quantity") * pl.col("price")
    ).drop("price").sink_parquet(target)


def bare_trends(store: Path) -> None:
    """Join and add up by month and family."""
    sales, skus, items = (pl.scan_parquet(store / name) for name in ("sales", "skus", "items"))
    joined = sales.join(skus, on="sku", how="left").join(items, on="item_id", how="left")
    joined.group_by(pl.col("date").dt.truncate("1mo"), "family").agg(
        pl.col("quantity", "revenue").sum(), pl.col("item_id").n_unique()
    ).collect()


def main(data: Path, scratch: Path) -> None:
    """Time each step by its own record, which is past start-up."""
    rows = []
    for lines, items in ((100_000, 10_000), (10_000_000, 1_000_000)):
        source, store = write_sales(lines, items, scratch / "sales.csv"), scratch / str(lines)
        stock_store(store, items)
        steps = {
            "sales": (["sales", source], lambda: bare_load(source, scratch / "bare.parquet")),  # noqa: B023
            "trends": (["trends"], lambda: bare_trends(store)),  # noqa: B023
        }
        for kind, (arguments, bare) in steps.items():
            cost = run(DYELOT, *arguments, "--store", store)
            floor, flow = min(seconds(bare) for _ in range(2)), last_run_seconds(store, kind)
            rows.append(
                (f"{lines:,}", kind, floor, flow, flow / floor, cost.seconds, cost.gigabytes)
            )
        dyelot.search(dyelot.Store(store), "#336699")
        found = seconds(dyelot.search, dyelot.Store(store), "#336699")
        print(
            f"{items:,} items: a search takes {found:.2f} s, and the report has "
            f"{(store / 'report.html').stat().st_size / 1e6:.1f} MB.\n"
        )
    show(["Lines", "step", "bare Polars s", "flow s", "to bare", "command s", "GB"], rows)
