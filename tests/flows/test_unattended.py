"""Faults that only show when nobody watches a job: stale or corrected files, and odd servers."""

import datetime as dt
import gzip
import os
import time
from base64 import b64encode

import polars as pl
import pytest

from dyelot import DyelotError, Settings
from dyelot.flows import catalogue_flow, job_flow
from dyelot.pipeline.jobs.alerts import find_alerts
from tests.pictures import RED, saved, shirt
from tests.prefect_runs import record
from tests.running import day, families, sell, table, write
from tests.s3_proxy import s3_proxy
from tests.web import web_server

ALLOWED = {"downloads": {"allow_hosts": ["127.0.0.1"]}}
SALES = b"date,sku,qty\n2024-01-01,a,3\n"


def test_a_past_export_that_is_corrected_at_the_same_size_is_loaded_again(server, tmp_path, store):
    job = Settings(store=store).override(sales={"source": tmp_path / "{date}.csv"})
    for date, units_on_first_day in enumerate([3, 5, 3], start=1):
        write(tmp_path / f"{day(date)}.csv", f"date,sku,qty\n{day(date)},a,1\n")
        write(tmp_path / f"{day(1)}.csv", f"date,sku,qty\n{day(1)},a,{units_on_first_day}\n")
        job_flow(settings=job, date=day(date))
        assert table(store, "sales").filter(date=day(1))["quantity"].item() == units_on_first_day


def test_a_stock_file_that_is_no_longer_updated_is_not_counted_again(server, tmp_path, store):
    job = Settings(store=store).override(stock={"source": tmp_path / "stock-*.csv"})
    shop, depot = (write(tmp_path / f"stock-{sku}.csv", f"sku,stock\n{sku},5\n") for sku in "ab")
    for _ in range(2):
        job_flow(settings=job, date=day(1))
    os.utime(shop)  # written again, with the same counts
    for date in (2, 3):
        with pytest.raises(DyelotError, match=f"{depot.name} has not been written since"):
            job_flow(settings=job, date=day(date))
        assert depot.name in find_alerts(job, dt.datetime.now(dt.UTC))[0]
    counted = sorted(table(store, "stock").select("date", "sku").rows())
    assert counted == [(day(1), "a"), (day(1), "b"), (day(2), "a")]


@pytest.mark.parametrize("header", ["id,image", "x,image"])
def test_a_token_in_a_folder_of_a_feeds_url_is_never_stored(server, tmp_path, store, header):
    def answer(request):
        listing = f"{header}\nA,{site.url}/img/tok3nvalue/a.png\nB,b.png\nC,/tok3nvalue/lost.png\n"
        if "tok3nvalue" not in request.path or "lost" in request.path:
            return request.reply(404)
        return request.reply(200, listing.encode() if "csv" in request.path else saved(shirt(RED)))

    settings = Settings(mirror=tmp_path / "mirror", **ALLOWED)
    with web_server(answer) as site:
        seen = record(
            catalogue_flow, f"{site.url}/feed/tok3nvalue/all.csv", store, settings=settings
        )
    assert sorted(families(store).values(), key=str) == [None, "red", "red"]
    assert table(store, "runs")["source"].item() == f"{site.url}/***/***/all.csv"
    assert "tok3n" not in repr(seen)
    for path in filter(os.path.isfile, tmp_path.rglob("*")):
        is_table = path.suffix == ".parquet"
        content = pl.read_parquet(path, glob=False).rows() if is_table else path.read_bytes()
        assert "tok3n" not in repr(content), path


def test_a_token_may_come_from_the_environment(store, monkeypatch):
    monkeypatch.setenv("FEED_TOKEN", "tok3n")
    with web_server(lambda request: request.reply(200, SALES)) as site:
        sell(site.url + "/${FEED_TOKEN}/s.csv", store, 1, ALLOWED)
    assert site.asked == ["/tok3n/s.csv"]


def test_an_object_loads_with_credentials_that_may_not_list(s3, s3_endpoint, store, monkeypatch):
    s3.pipe(f"{s3.bucket}/in/s.csv", SALES)
    with s3_proxy(
        s3_endpoint, lambda request: 403 if "list-type" in request.path else None
    ) as proxy:
        sell(f"s3://{s3.bucket}/in/s.csv", store, 1, {"downloads": {"s3_endpoint": proxy.url}})
    assert table(store, "sales")["quantity"].item() == 3


@pytest.mark.parametrize(
    ("name", "body", "headers"),
    [
        ("s.csv.gz", gzip.compress(SALES), {"Content_Encoding": "gzip"}),
        ("s.csv.gz", gzip.compress(gzip.compress(SALES)), {"Content_Encoding": "gzip"}),
        ("s.csv", SALES, {"Content_Security_Policy": "x" * 40_000}),
    ],
    ids=["labelled as gzip", "packed twice", "long header"],
)
def test_replies_that_curl_accepts_are_accepted(store, name, body, headers):
    with web_server(lambda request: request.reply(200, body, **headers)) as site:
        sell(f"{site.url}/{name}", store, 1, ALLOWED)
    assert table(store, "sales")["quantity"].item() == 3


def test_logins_and_cookies_follow_redirects_only_within_their_origin(store):
    sent = {}

    def answer(request):
        sent[request.path] = (request.headers["Authorization"], request.headers["Cookie"])
        targets = {"/a.csv": f"{shop.url}/b", "/b": f"{other.url}/c"}
        if request.path not in targets:
            return request.reply(200, SALES)
        return request.reply(302, Location=targets[request.path], Set_Cookie="visit=1; Path=/")

    with web_server(answer) as shop, web_server(answer) as other:
        sell(shop.url.replace("//", "//me:p%40ss@") + "/a.csv", store, 1, ALLOWED)
    login = f"Basic {b64encode(b'me:p@ss').decode()}"
    assert sent == {"/a.csv": (login, None), "/b": (login, "visit=1"), "/c": (None, None)}


def test_retry_after_as_an_asctime_date_is_in_utc(store, monkeypatch):
    def answer(request):
        if len(site.asked) > 1:
            return request.reply(200, SALES)
        return request.reply(503, Retry_After=time.asctime(time.gmtime()))

    with monkeypatch.context() as patch, web_server(answer) as site:
        patch.setenv("TZ", "America/Los_Angeles")  # where that time is hours away
        time.tzset()
        try:
            sell(f"{site.url}/s.csv", store, 1, ALLOWED)
        finally:
            patch.undo()
            time.tzset()
    assert table(store, "sales")["quantity"].item() == 3
