"""A line with a mistyped year is refused, and does no harm in a store that already holds it."""

import datetime as dt
from unittest import mock

import pytest

from dyelot import InputError
from tests.running import command, count, load, sell, table, write


def dated_rows(heading, last_date):
    days = [dt.date(2024, 1, 1) + dt.timedelta(7 * week) for week in range(30)]
    rows = [f"{day},{sku},5\n" for day in days for sku in "NR"]
    return f"date,sku,{heading}\n{''.join(rows)}{last_date},N,1000\n"


@pytest.mark.parametrize(
    ("date", "cause"), [("9999-01-01", "a year from now"), ("1970-01-01", "decades from the other")]
)
def test_an_unlikely_date_is_refused_by_its_line(tmp_path, store, date, cause):
    for load_file, heading in (sell, "qty"), (count, "stock"):
        with pytest.raises(InputError, match=f"line 62.*{cause}.*--skip-bad 1"):
            load_file(write(tmp_path / "file.csv", dated_rows(heading, date)), store)


@pytest.mark.parametrize("date", ["9999-12-31", "1901-01-01"])
def test_a_store_that_holds_such_lines_still_makes_its_report(tmp_path, store, date):
    load(write(tmp_path / "listing.csv", "sku,colour\nN,Navy\nR,Red\n"), store)
    with mock.patch("dyelot.io.readings.feed_file.FeedFile.mark_bad"):  # as 0.2.0 loaded them
        sell(write(tmp_path / "sales.csv", dated_rows("qty", date)), store)
        count(write(tmp_path / "stock.csv", dated_rows("stock", date)), store)
    _, said = command("report", "--store", store)
    assert f"1 row of sales with a date such as {date}" in said
    assert table(store, "trends")["units"].sum() == 300
    season = ("--from", "2025-02-01", "--to", "2025-05-31", "--units", 100)
    command("plan", *season, "--out", tmp_path / "plan.xlsx", "--store", store)
