import base64
import io
import re
import threading
import time

import polars as pl
import pytest
from PIL import Image
from prefect import get_client

from dyelot import DyelotError, InputError, Settings
from dyelot.flows import catalogue_flow
from dyelot.io.remote.private_addresses import is_allowed_host, is_public_address
from tests.pictures import BLUE, RED, saved, shirt, write_shirts
from tests.running import families, load, sell, table, trends, write
from tests.web import web_server

PHOTOS = {"red": saved(shirt(RED), "JPEG"), "blue": saved(shirt(BLUE), "JPEG")}
ALLOWED = {"downloads": {"allow_hosts": ["127.0.0.1"], "timeout": 3, "retries": 2}}


def listing(folder, **urls):
    """Write a CSV listing from keywords of the form item_id=photo_url, and return its path."""
    return write(
        folder / "listing.csv",
        "id,image\n" + "".join(f"{item},{url}\n" for item, url in urls.items()),
    )


def reasons(store):
    """Return why each item's photo failed, or None if it did not, by item id."""
    return dict(table(store, "images").select("item_id", "reason").rows())


@pytest.mark.parametrize(
    "address",
    [
        *(
            "127.0.0.2",
            "10.0.0.1",
            "172.16.0.1",
            "192.168.1.1",
            "169.254.0.1",
            "100.64.0.1",
            "0.0.0.0",
            "224.0.0.1",
        ),
        *(
            "::1",
            "::",
            "fe80::1%eth0",
            "fd00::1",
            "fec0::1",
            "::ffff:10.0.0.1",
            "64:ff9b::a00:1",
            "2002:a00:1::",
            "::10.0.0.1",
        ),
    ],
)
def test_private_addresses_are_not_public(address):
    assert not is_public_address(address)


def test_public_addresses_and_allowed_hosts_are_recognised():
    assert all(
        map(is_public_address, ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34"])
    )
    assert is_allowed_host("cdn.lan", 80, ["CDN.lan"])
    assert is_allowed_host("::1", 81, ["[::1]:81"])
    assert not is_allowed_host("cdn.lan", 80, ["cdn.lan:81", "lan", "x.cdn.lan"])


def test_loopback_is_refused_unless_allowed_and_redirects_are_checked_too(tmp_path, store):
    def answer(request):
        hops = {
            "/a": "/b",
            "/b": f"{web.url}/red",
            "/out": f"http://localhost:{web.server_port}/red",
            "/file": "file:///photo.jpg",
            "/loop": "/loop",
        }
        request.reply(302, Location=hops[request.path]) if request.path in hops else request.reply(
            200, PHOTOS["red"]
        )

    with web_server(answer) as web:
        source = listing(
            tmp_path, **{name: f"{web.url}/{name}" for name in ("a", "out", "file", "loop")}
        )
        with pytest.raises(DyelotError, match="--allow-host"):
            load(source, store)
        assert web.asked == []
        load(source, store, settings=ALLOWED, max_failed_share=1)
    assert reasons(store) == {"a": None, "out": "refused", "file": "refused", "loop": "http_error"}
    assert web.asked.count("/red") == 1


def test_bad_replies_fail_their_photos_and_temporary_errors_are_retried(tmp_path, store):
    times = []

    def answer(request):
        if request.path in ("/drip", "/endless"):
            request.reply(200, Content_Length=None)
            while True:
                request.wfile.write(b"x" if request.path == "/drip" else bytes(1 << 20))
                time.sleep(0.05 * (request.path == "/drip"))
        if request.path == "/busy":
            times.append(time.monotonic())
            return (
                request.reply(429, Retry_After=1)
                if len(times) == 1
                else request.reply(200, PHOTOS["red"], ETag='"1"')
            )
        if request.path == "/flaky" and web.asked.count("/flaky") > 2:
            return request.reply(200, PHOTOS["blue"])
        replies = {"/html": (200, b"<html>"), "/gone": (404,), "/flaky": (503,), "/down": (503,)}
        return (
            request.reply(*replies[request.path])
            if request.path in replies
            else request.reply(200, Content_Length=10**9)
        )

    expected = {
        "busy": None,
        "flaky": None,
        "html": "not_an_image",
        "gone": "missing",
        "down": "http_error",
        "drip": "timeout",
        "endless": "too_large",
        "huge": "too_large",
    }
    with web_server(answer) as web:
        source = listing(
            tmp_path, blank="", odd="http://", **{name: f"{web.url}/{name}" for name in expected}
        )
        load(source, store, settings=ALLOWED, max_failed_share=1)
    assert reasons(store) == expected | {"blank": "no_image", "odd": "refused"}
    assert times[1] - times[0] >= 1
    assert (web.asked.count("/down"), web.asked.count("/gone")) == (3, 1)


@pytest.mark.parametrize("validator", ["ETag", "Last_Modified", None])
def test_an_unchanged_photo_is_not_downloaded_again_if_it_has_a_validator(
    tmp_path, store, validator
):
    stamps = {"red": "Mon, 01 Jan 2024 00:00:00 GMT", "blue": "Tue, 02 Jan 2024 00:00:00 GMT"}
    now, bodies = ["red"], []

    def answer(request):
        if stamps[now[0]] in (
            request.headers["If-None-Match"],
            request.headers["If-Modified-Since"],
        ):
            return request.reply(304)
        bodies.append(now[0])
        return request.reply(
            200, PHOTOS[now[0]], **({validator: stamps[now[0]]} if validator else {})
        )

    with web_server(answer) as web:
        source, computed = listing(tmp_path, a=f"{web.url}/a.jpg"), []
        for date, now[0] in enumerate(["red", "red", "blue", "blue"], start=1):
            computed.append(load(source, store, date, ALLOWED).computed)
            assert families(store) == {"a": now[0]}
    assert computed == [1, 0, 1, 0]
    assert len(bodies) == (2 if validator else 4)


def test_the_connection_limit_for_a_host_holds_across_workers(server, tmp_path, store):
    lock, counts = threading.Lock(), [0]

    def answer(request):
        with lock:
            counts.append(counts[-1] + 1)
        time.sleep(0.01)
        with lock:
            counts.append(counts[-1] - 1)
        request.reply(200, PHOTOS["red"] + request.path.encode())

    with web_server(answer) as web:
        source = listing(tmp_path, **{f"i{n}": f"{web.url}/{n}.jpg" for n in range(400)})
        settings = Settings(workers=3).override(
            downloads={"allow_hosts": ["127.0.0.1"], "connections": 4}
        )
        assert catalogue_flow(source, store, settings=settings).computed == 400
    assert max(counts) == 4


def test_a_remote_listing_loads_without_leaking_its_secrets(server, tmp_path, store):
    local = write_shirts(tmp_path, secret=BLUE) / "secret.png"

    def answer(request):
        if request.headers["Authorization"] != "Basic " + base64.b64encode(b"me:hunter2").decode():
            return request.reply(401)
        rows = (
            f"id,image\nnear,red.jpg?zq=7|hunter2\ngone,{address}/x?X-Amz-Signature=hunter2\n"
            f"file,{local.as_uri()}\npath,{local}\n"
        )
        bodies = {"/feed.csv": rows.encode(), "/red.jpg": PHOTOS["red"]}
        path = request.path.partition("?")[0]
        return request.reply(200, bodies[path]) if path in bodies else request.reply(404)

    with web_server(answer) as web:
        address = web.url.replace("//", "//me:hunter2@")
        with pytest.raises(InputError, match="--allow-host") as refusal:
            load(f"{address}/feed.csv", store)
        settings = Settings.parse(
            ALLOWED | {"catalogue": {"max_failed_share": 1, "source": f"{address}/feed.csv"}}
        )
        flow = catalogue_flow.with_options(retries=0).with_options(name="mine")
        summary = flow(f"{address}/feed.csv?zq=hunter2", store, settings=settings)
    assert reasons(store) == {"near": None, "gone": "missing", "file": "refused", "path": "missing"}
    sell(write(tmp_path / "sales.csv", "date,sku\n2024-01-01,near\n"), store)
    trends(store)
    with get_client(sync_client=True) as client:
        outputs = [
            refusal.value,
            summary,
            client.read_flow_runs(sort="START_TIME_DESC"),
            client.read_artifacts(),
        ]
        outputs.append(client.read_logs())
    for path in filter(lambda path: path.is_file(), store.rglob("*")):
        outputs.append(
            pl.read_parquet(path, glob=False).rows()
            if path.suffix == ".parquet"
            else path.read_bytes()
        )
    assert re.findall(".{0,80}hunter2", str(outputs)) == []


def signed_photos(request):
    """Answer a request with the blue photo if its `code` starts with b, or else the red one."""
    request.reply(200, PHOTOS["blue" if "code=b" in request.path else "red"])


def test_urls_that_are_signed_anew_keep_their_rows(tmp_path, store):
    with web_server(signed_photos) as web:
        for night in (1, 2, 3):
            two = f"{web.url}/x.jpg?code=r{night}|{web.url}/x.jpg?code=b{night}"
            load(listing(tmp_path, a=two, b=f"{web.url}/t{night}/y.jpg"), store, night, ALLOWED)
    assert [image.removeprefix(web.url) for image in table(store, "images")["image"]] == [
        "/x.jpg?code=***",
        "/x.jpg?code=*** (2)",
        "/t3/y.jpg",
    ]


def test_without_ids_redacted_url_values_still_tell_items_apart(tmp_path, store):
    with web_server(signed_photos) as web:
        rows = f"image\n{web.url}/x.jpg?code=red\n{web.url}/x.jpg?code=blue\n"
        summary = load(write(tmp_path / "listing.csv", rows), store, settings=ALLOWED)
    assert sorted(families(store).values()) == ["blue", "red"]
    assert "add an item_id column" in summary.notes[0]


def test_a_photo_at_a_secret_url_has_a_thumbnail(tmp_path, store):
    def answer(request):
        if request.headers["If-None-Match"]:
            return request.reply(304)
        bodies.append(request.path)
        return request.reply(200, PHOTOS["red"], ETag='"1"')

    bodies = []
    with web_server(answer) as web:
        load(listing(tmp_path, a=f"{web.url}/x.jpg"), store, 1, ALLOWED)
        for night in (2, 3):
            load(listing(tmp_path, a=f"{web.url}/x.jpg?zq=hunter2"), store, night, ALLOWED)
    assert len(bodies) == 2
    sell(write(tmp_path / "sales.csv", "date,sku\n2024-01-01,a\n"), store)
    trends(store)
    (jpeg,) = set(
        re.findall(r"data:image/jpeg;base64,([^\"]+)\"", (store / "report.html").read_text())
    )
    picture = Image.open(io.BytesIO(base64.b64decode(jpeg)))
    assert picture.getpixel((75, 90)) == pytest.approx(RED, abs=6)


def test_a_session_id_in_a_url_is_sent_but_not_stored(tmp_path, store):
    def answer(request):
        path, _, session = request.path.partition(";sid=")
        bodies = {"/a.jpg": PHOTOS["red"], "/l.csv": b"id,image\na,a.jpg;sid=hunter2\n"}
        return request.reply(200, bodies[path]) if session == "hunter2" else request.reply(403)

    with web_server(answer) as web:
        load(f"{web.url}/l.csv;sid=hunter2", store, settings=ALLOWED)
    assert table(store, "items").select("family", "image").rows() == [("red", "a.jpg;sid=***")]
