"""Put the report together. Users' text passes through Jinja's escaping, and never into a chart."""

from importlib.resources import files
from typing import Any

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from dyelot.feedback.summary import counted
from dyelot.report import charts, views
from dyelot.report.findings import basis, span
from dyelot.report.quality import data_quality
from dyelot.report.thumbnails import thumbnails
from dyelot.settings import Settings
from dyelot.store.writer import Writer
from dyelot.trends.publish import Trends

_SWATCHES = 8  # colours shown of one palette


def publish_report(
    writer: Writer, trends: Trends, settings: Settings
) -> tuple[dict[str, str], list[str]]:
    """Stage `report.html`. Returns the facts and notes of the run's summary."""
    calendar, target = trends.facts.calendar, writer.layout.root / "report.html"
    every = views.categories(trends)
    shown = every[: views.MOST_CATEGORIES]
    sellers = _sellers(writer, views.best_sellers(trends, shown), settings)
    pages = [views.view(trends, category, sellers) for category in (None, *shown)]
    forecasts = trends.tables["forecasts"]
    units = counted(int(trends.facts.sold["units"].sum()), "unit")
    sold = f"{units}, {span(calendar.first, calendar.last)}"
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": lambda share: "–" if share is None else f"{share:.1%}",
        "points": lambda change: "–" if change is None else f"{100 * change:+.1f}",
        "clipped": views.clipped,
    }
    page = environment.get_template("report.html").render(
        sold=sold,
        basis=basis(calendar),
        period=calendar.settings.period,
        recent=span(*calendar.days(calendar.comparison.recent))
        if calendar.comparison
        else "all sales",
        views=pages,
        unshown=len(every) - len(shown),
        forecasts=_forecasts(forecasts),
        quality=data_quality(writer.changes, trends),
        inks=charts.INKS,
        shade_inks=charts.SHADE_INKS,
        charts={
            "inks": charts.INKS,
            "views": [page["chart"] for page in pages],
            "forecasts": {
                family: rows.select(
                    pl.col("period").cast(pl.String), pl.col("unit_share", "low", "high").round(4)
                ).to_dict(as_series=False)
                for (family,), rows in forecasts.partition_by("family", as_dict=True).items()
            },
        },
        plotly=files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8"),
    )
    writer.changes.stage(target).write_text(page, encoding="utf-8")
    matched, notes = trends.matches.describe()
    found = [f"{finding.headline} {finding.detail}".strip() for finding in pages[0]["findings"]]
    return {
        "Sales": sold,
        **matched,
        "Compared": basis(calendar),
        "Report": str(target),
    }, found + notes


def _sellers(writer: Writer, best: pl.DataFrame, settings: Settings) -> list[dict[str, Any]]:
    theirs = pl.col("item_id").is_in(best["item_id"].implode())
    items = writer.changes.read("items").filter(theirs).collect()
    colours = (
        writer.changes.read("palettes")
        .filter(theirs, pl.col("rank") <= _SWATCHES)
        .sort("rank")
        .collect()
    )
    pictures = thumbnails(writer, items.select("item_id", "image"), settings)
    return [
        row
        | {
            "picture": pictures.get(row["item_id"]),
            "colours": colours.filter(item_id=row["item_id"]).to_dicts(),
        }
        for row in best.join(items, on="item_id", maintain_order="left").to_dicts()
    ]


def _forecasts(rows: pl.DataFrame) -> dict[str, Any] | None:
    """Pick the first, middle and last period, and the backtest's mean miss at each."""
    if rows.is_empty():
        return None
    every = rows["period"].unique().sort()
    periods = every.gather([0, len(every) // 2 - 1, -1])
    rows = rows.filter(pl.col("period").is_in(periods.implode())).sort("period")
    by_family = rows.partition_by("family", as_dict=True)
    return {
        "periods": periods.to_list(),
        "families": sorted(
            ((f, own.to_dicts()) for (f,), own in by_family.items()),
            key=lambda entry: -entry[1][0]["unit_share"],
        ),
        "errors": rows.group_by("period", maintain_order=True)
        .agg(pl.col("^.*_error$").mean())
        .to_dicts(),
    }
