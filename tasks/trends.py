"""The tasks of the trends flow."""

import datetime as dt
import logging

from dyelot.analysis.trends.facts import Facts
from dyelot.analysis.trends.publish import Trends, gather_demand, stage_trend_tables
from dyelot.pipeline.open_run import OpenRun
from dyelot.report.page import publish_report
from dyelot.settings import DownloadSettings, TrendsSettings
from dyelot.tasks.step import step

_log = logging.getLogger(__name__)


@step("model-demand")
def model_demand(run: OpenRun, options: TrendsSettings, today: dt.date) -> Facts:
    """Join the store's sales, stock and items, and estimate each colour's demand by period."""
    demand = gather_demand(run.writer.changes.read, options, today)
    _log.info("Modelled the sales from %s to %s.", demand.calendar.first, demand.calendar.last)
    return demand


@step("build-trend-tables")
def build_trend_tables(run: OpenRun, demand: Facts) -> Trends:
    """Compute the trend tables from the modelled demand, ready for the run's commit.

    `demand` is the shop's sales and stock, summed by period and colour. The tables hold each
    colour's share of sales, whether it is rising or falling, its forecast, its appeal (how it sells
    against other colours of the same style), and figures such as margin.
    """
    trends = stage_trend_tables(run.writer.changes, demand)
    run.run.computed = trends.tables["trends"].height  # the row count that the run reports
    return trends


@step("write-report")
def write_report(run: OpenRun, trends: Trends, downloads: DownloadSettings) -> OpenRun:
    """Render `report.html` for the run's commit, and return the run with its summary filled in.

    Any thumbnails that the report lacks are fetched first.
    """
    run.facts, run.notes = publish_report(run.writer, trends, downloads)
    return run
