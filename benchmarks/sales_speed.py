"""Sales, stock, trends and plans beside bare Polars, which checks nothing and makes one table."""

from functools import partial
from pathlib import Path

import polars as pl

import dyelot
from benchmarks.inputs import fill_store, write_counts, write_sales
from benchmarks.measuring import DYELOT, Cost, last_run_seconds, run, seconds, show


def bare_load(source: Path, target: Path) -> None:
    """Read, type and write."""
    lines = pl.scan_csv(source, schema_overrides={"order_id": pl.String})
    lines.with_columns(
        pl.col("date").str.head(10).str.to_date("%F"), revenue=pl.col("quantity") * pl.col("price")
    ).drop("price").sink_parquet(target)


def bare_stock(source: Path, folder: Path) -> None:
    """Read, type and write."""
    pl.scan_csv(source, try_parse_dates=True).sink_parquet(folder / "bare.parquet")


def bare_trends(store: Path) -> None:
    """Join and add up by month and family."""
    sales, skus, items = (pl.scan_parquet(store / name) for name in ("sales", "skus", "items"))
    joined = sales.join(skus, on="sku", how="left").join(items, on="item_id", how="left")
    joined.group_by(pl.col("date").dt.truncate("1mo"), "family").agg(
        pl.col("quantity", "revenue").sum(), pl.col("item_id").n_unique()
    ).collect()


def plan_cost(store: Path, units: int, by: str) -> Cost:
    """Time the command that plans the half-year after the sales."""
    season = ("--from", "2025-03-01", "--to", "2025-08-31", "--units", units, "--by", by)
    return run(DYELOT, "plan", *season, "--out", store.parent / "plan.csv", "--store", store)


def with_locations(scratch: Path) -> None:
    """Time ten million lines from 50 shops, which count all 100,000 items each quarter."""
    store, items, shops = scratch / "locations", 100_000, 50
    fill_store(store, items)
    lines = pl.scan_csv(write_sales(10_000_000, items, scratch / "sales.csv"))
    location = pl.format("Shop {}", pl.col("order_id").hash() % shops)
    lines.with_columns(location=location).sink_parquet(scratch / "sales.parquet")
    run(DYELOT, "sales", scratch / "sales.parquet", "--store", store)
    row = pl.int_range(items * shops)
    for month in (1, 4, 7, 10):
        pl.select(
            sku=pl.format("SKU-{}", row % items),
            location=pl.format("Shop {}", row // items),
            on_hand=row.hash(month) % 6,
        ).write_parquet(scratch / "stock.parquet")
        date = f"2024-{month:02}-01"
        run(DYELOT, "stock", scratch / "stock.parquet", "--date", date, "--store", store)
    costs = {"trends": run(DYELOT, "trends", "--store", store)}
    costs |= {f"plan by {by}": plan_cost(store, 10**7, by) for by in ("shade", "item")}
    rows = [(name, cost.seconds, cost.gigabytes) for name, cost in costs.items()]
    show(["With 50 locations", "command s", "GB"], rows)


def main(data: Path, scratch: Path) -> None:
    """Time each step by its own record, which is past start-up."""
    rows = []
    for lines, items in ((100_000, 10_000), (10_000_000, 100_000), (10_000_000, 1_000_000)):
        source, store = write_sales(lines, items, scratch / "sales.csv"), scratch / str(items)
        fill_store(store, items)
        *earlier, counts = write_counts(items, scratch)
        steps = [
            ("sales", ["sales", source], partial(bare_load, source, scratch / "bare.parquet")),
            ("trends", ["trends"], partial(bare_trends, store)),
            ("a quarter's stock", ["stock", counts], partial(bare_stock, counts, scratch)),
            ("trends with a year's", ["trends"], partial(bare_trends, store)),
        ]
        for name, arguments, bare in steps:
            cost = run(DYELOT, *arguments, "--store", store)
            floor, flow = (
                min(seconds(bare) for _ in range(2)),
                last_run_seconds(store, arguments[0]),
            )
            figures = (floor, flow, flow / floor, cost.seconds, cost.gigabytes)
            rows.append((f"{lines:,}", f"{items:,}", name, *figures))
            for path in earlier if arguments[0] == "stock" else ():
                run(DYELOT, "stock", path, "--store", store)
        cost = plan_cost(store, lines, "shade")
        rows.append((f"{lines:,}", f"{items:,}", "plan", "", "", "", cost.seconds, cost.gigabytes))
        dyelot.search(dyelot.Store(store), "#336699")
        found = seconds(dyelot.search, dyelot.Store(store), "#336699")
        print(
            f"{items:,} items: a search takes {found:.2f} s, and the report has "
            f"{(store / 'report.html').stat().st_size / 1e6:.1f} MB.\n"
        )
    show(["Lines", "items", "step", "bare Polars s", "flow s", "to bare", "command s", "GB"], rows)
    with_locations(scratch)
