"""Put the report together. Users' text passes through Jinja's escaping, and never into a chart."""

import datetime as dt
from importlib.resources import files
from typing import Any

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from dyelot.feedback.summary import counted
from dyelot.report import charts, views
from dyelot.report.findings import appeal_basis, basis
from dyelot.report.quality import data_quality, trading_doubts
from dyelot.report.thumbnails import thumbnails
from dyelot.settings import Settings
from dyelot.store.writer import Writer
from dyelot.trends.calendar import span
from dyelot.trends.publish import Trends

_SWATCHES = 8  # colours shown of one palette
_INTO_A_MONTH = dt.timedelta(7)  # a retail month may start in the one before


def publish_report(
    writer: Writer, trends: Trends, settings: Settings
) -> tuple[dict[str, str], list[str]]:
    """Stage `report.html`. Returns the facts and notes of the run's summary."""
    calendar = trends.facts.calendar
    every = views.categories(trends)
    shown = every[: views.MOST_CATEGORIES]
    sellers = _sellers(writer, views.best_sellers(trends, shown), settings)
    overall = views.view(trends, None, sellers)
    by_category = [views.view(trends, category, sellers) for category in shown]
    page = _render(writer, trends, [overall, *by_category], unshown=len(every) - len(shown))
    target = writer.layout.report
    writer.changes.stage(target).write_text(page, encoding="utf-8")

    matched, notes = trends.facts.matches.describe()
    facts = {
        "Sales": _sold(trends),
        **matched,
        "Compared": basis(calendar),
        "Appeal": appeal_basis(trends.tables["appeal"]),
        "Report": str(target),
    }
    found = [f"{finding.headline} {finding.detail}".strip() for finding in overall["findings"]]
    return facts, found + notes + trading_doubts(trends.facts)


def _sold(trends: Trends) -> str:
    calendar = trends.facts.calendar
    units = counted(int(trends.facts.sold["units"].sum()), "unit")
    return f"{units}, {span(calendar.first, calendar.last)}"


def _template() -> Template:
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
    return environment.get_template("report.html")


def _render(writer: Writer, trends: Trends, pages: list[views.View], *, unshown: int) -> str:
    calendar = trends.facts.calendar
    comparison = calendar.comparison
    forecasts = trends.tables["forecasts"]
    return _template().render(
        sold=_sold(trends),
        basis=basis(calendar),
        appeal_basis=appeal_basis(trends.tables["appeal"]),
        period=calendar.settings.period,
        recent=span(*calendar.days(comparison.recent)) if comparison else "all sales",
        views=pages,
        unshown=unshown,
        forecasts=_forecasts(forecasts),
        quality=data_quality(writer.changes, trends),
        inks=charts.INKS,
        shade_inks=charts.SHADE_INKS,
        charts={
            "inks": charts.INKS,
            "views": [page["chart"] for page in pages],
            "forecasts": charts.forecast_series(forecasts),
        },
        plotly=files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8"),
    )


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
    sellers = best.join(items, on="item_id", maintain_order="left").to_dicts()
    for row in sellers:
        row["picture"] = pictures.get(row["item_id"])
        row["colours"] = colours.filter(item_id=row["item_id"]).to_dicts()
    return sellers


def _forecasts(rows: pl.DataFrame) -> dict[str, Any] | None:
    """Pick the first, middle and last period, and the backtest's mean miss at each."""
    if rows.is_empty():
        return None
    every = rows["period"].unique().sort()
    periods = every.gather([0, len(every) // 2 - 1, -1])
    rows = rows.filter(pl.col("period").is_in(periods.implode())).sort("period")
    soonest = rows.filter(period=periods[0])
    largest_first = soonest.sort("unit_share", descending=True, maintain_order=True)["family"]
    errors = rows.group_by("period", maintain_order=True).agg(pl.col("^.*_error$").mean())
    return {
        "periods": periods.to_list(),
        "months": (periods + _INTO_A_MONTH).to_list(),
        "families": [(family, rows.filter(family=family).to_dicts()) for family in largest_first],
        "errors": errors.to_dicts(),
    }
