"""Proxies, company CAs, signed URLs, unresponsive hosts and photo caching. All on loopback."""

import base64
import os
import socket
import socketserver
import ssl
import threading
from collections import Counter
from contextlib import contextmanager, suppress

import pytest
import trustme

from dyelot import DyelotError, InputError
from tests.io.remote.test_web import listing, reasons
from tests.pictures import BLUE, RED, saved, shirt
from tests.running import families, load, real_command, table, write
from tests.web import web_server

PHOTO, OTHER = saved(shirt(RED), "JPEG"), saved(shirt(BLUE), "JPEG")
LOOPBACK = {"allow_hosts": ["127.0.0.1"], "retries": 0}


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """Clear this machine's proxy variables, and replace DNS so that no name is really looked up."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "")
    look_up = socket.getaddrinfo

    def fake_getaddrinfo(host, port, *more, **options):
        """Resolve `inside.test` to a private address, and fail for every other host name."""
        host = {"inside.test": "10.0.0.7"}.get(host, host)
        if host and host[-1].isalpha():
            raise socket.gaierror
        return look_up(host, port, *more, **options)

    monkeypatch.setattr(socket, "getaddrinfo", fake_getaddrinfo)


def load_photo_urls(folder, store, date=1, downloads=LOOPBACK, **urls):
    """Load a listing of these photo URLs by item id, allowing every photo to fail."""
    return load(listing(folder, **urls), store, date, {"downloads": downloads}, max_failed_share=1)


def failure_details(store):
    """Return the explanations of all the store's failed photos as one text."""
    return " ".join(table(store, "images")["detail"].drop_nulls())


@contextmanager
def tunnel(port, greet):
    """Run a proxy, and yield its address and a list of the hosts that clients asked it for.

    `greet` does the proxy's handshake. Every connection is forwarded to `port` on loopback.
    """
    asked = []

    def forward_bytes(source, target):
        """Copy bytes from one socket to another until the first closes."""
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            asked.append(greet(self.request))
            with socket.create_connection(("127.0.0.1", port)) as origin:
                threading.Thread(
                    target=forward_bytes, args=(self.request, origin), daemon=True
                ).start()
                forward_bytes(origin, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}", asked
        server.shutdown()


def accept_connect(client):
    """Accept an HTTP CONNECT handshake as a proxy, and return the requested host."""
    host = client.recv(4096).split()[1].decode()
    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    return host.partition(":")[0]


def accept_socks(client):
    """Accept a SOCKS5 handshake as a proxy, and return the requested host."""
    client.recv(16)
    client.sendall(b"\5\0")
    host = client.recv(300)[5:-2].decode()
    client.sendall(b"\5\0\0\1" + bytes(6))
    return host


def test_a_proxy_is_used_and_private_targets_are_still_refused(tmp_path, store, monkeypatch):
    def answer(request):
        login = base64.b64decode(request.headers["Proxy-Authorization"].split()[1])
        assert login == b"me:se@cret"
        if request.path.endswith("moved"):
            request.reply(302, Location="http://10.0.0.8/a.jpg")
        else:
            request.reply(200, PHOTO)

    with web_server(answer) as proxy, web_server(lambda r: r.reply(200, PHOTO)) as near:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("//", "//me:se%40cret@"))
        monkeypatch.setenv("no_proxy", "direct.test")
        private = {
            "literal": "http://10.0.0.7/a.jpg",
            "number": "http://167772167/a.jpg",
            "named": "http://inside.test/a.jpg",
            "bare": "http://intranet/a.jpg",
            "suffix": "http://files.corp./a.jpg",
            "moved": "http://photos.test/moved",
        }
        urls = {"far": "http://photos.test/a%2Fb.jpg", "direct": "http://direct.test/a.jpg"}
        load_photo_urls(tmp_path, store, **private, **urls, near=f"{near.url}/a.jpg")
    refused = dict.fromkeys(private, "refused")
    assert reasons(store) == refused | {"far": None, "near": None, "direct": "unreachable"}
    assert sorted(proxy.asked) == [urls["far"], private["moved"]]


@pytest.mark.parametrize(
    ("name", "scheme", "greet"),
    [("https_proxy", "", accept_connect), ("ALL_PROXY", "socks5h://", accept_socks)],
)
@pytest.mark.parametrize("bundle", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_tls_through_a_proxy_trusts_a_company_ca_once_its_bundle_is_set(
    tmp_path, store, monkeypatch, name, scheme, greet, bundle
):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("photos.test").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with (
        web_server(lambda request: request.reply(200, PHOTO), tls) as origin,
        tunnel(origin.server_port, greet) as (address, asked),
    ):
        monkeypatch.setenv(name, scheme + address)
        load_photo_urls(tmp_path, store, a="https://photos.test/a.jpg")
        assert "SSL_CERT_FILE" in failure_details(store)
        monkeypatch.setenv(bundle, str(tmp_path / "ca.pem"))
        load_photo_urls(tmp_path, store, 2, a="https://photos.test/a.jpg")
    assert (families(store), set(asked)) == ({"a": "red"}, {"photos.test"})


@pytest.fixture
def closed_port():
    """Yield a loopback port that refuses connections."""
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield ours.getsockname()[1]


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxys_password_is_never_shown(tmp_path, store, monkeypatch, closed_port, scheme):
    monkeypatch.setenv("all_proxy", f"{scheme}://me:hunter2@127.0.0.1:{closed_port}")
    load_photo_urls(tmp_path, store, a="http://photos.test/a.jpg")
    assert failure_details(store) == "the proxy in ALL_PROXY does not answer"
    for wrong in ("me:hunter2@[bad", f"me:12/cret@127.0.0.1:{closed_port}"):
        monkeypatch.setenv("all_proxy", f"{scheme}://{wrong}")
        with pytest.raises(InputError, match=r"^ALL_PROXY is not a valid proxy address"):
            load_photo_urls(tmp_path, store, a="http://photos.test/a.jpg")


def test_prefects_traffic_takes_no_proxy(tmp_path, store):
    sales = write(tmp_path / "s.csv", "date,sku\n2024-01-01,a\n")
    with web_server(lambda request: request.reply(502)) as proxy:
        address = proxy.url.removeprefix("http://")
        proxies = {"ALL_PROXY": f"socks5://{address}", "https_proxy": f"socks://{address}"}
        proxies["NO_PROXY"] = "fd00::/8,[::1]"
        real_command("sales", sales, "--store", store, env=proxies | {"HTTP_PROXY": proxy.url})
    assert (table(store, "sales").height, proxy.asked) == (1, [])


def test_a_url_is_sent_as_written(tmp_path, store):
    signed = "/a%2Fb/%7e%41.jpg?sig=x%2By%2fz%3D&w=1%2C2+3"

    def answer(request):
        if request.path == "/old":
            request.reply(302, Location=signed + "&again")
        else:
            request.reply(200, PHOTO)

    with web_server(answer) as server:
        paths = {"a": signed, "b": "/old", "c": "/é 100%.jpg"}
        load_photo_urls(
            tmp_path, store, **{item: server.url + path for item, path in paths.items()}
        )
    assert set(server.asked) == {signed, "/old", signed + "&again", "/%C3%A9%20100%25.jpg"}


def test_last_modified_is_sent_only_to_the_url_that_gave_it(tmp_path, store):
    def answer(request):
        if request.path == "/photo":
            request.reply(302, Location=target)
        elif request.headers["If-Modified-Since"]:
            request.reply(304)
        else:
            body = PHOTO if request.path == "/red" else OTHER
            request.reply(200, body, Last_Modified="Mon, 01 Jan 2024 00:00:00 GMT")

    with web_server(answer) as server:
        for date, target in enumerate(("/red", "/red", "/blue"), start=1):
            load_photo_urls(tmp_path, store, date, a=f"{server.url}/photo")
            assert families(store) == {"a": target[1:]}


def test_a_host_that_never_answers_is_given_up(tmp_path, store):
    over = threading.Event()
    with (
        web_server(lambda request: over.wait()) as silent,
        web_server(lambda request: request.reply(200, PHOTO)) as working,
    ):
        urls = {f"i{n}": f"{silent.url}/{n}.jpg" for n in range(300)}
        load_photo_urls(
            tmp_path, store, 1, LOOPBACK | {"timeout": 1}, **urls, good=f"{working.url}/a.jpg"
        )
        over.set()
    assert len(silent.asked) < 2 * 16
    assert Counter(reasons(store).values())["unreachable"] > 250
    assert reasons(store)["good"] is None


def load_nightly(tmp_path, store, cache_headers, dates, count=35, changed_on=99, refresh_on=None):
    """Load the same `count` photo URLs on each date, and return the paths requested on each.

    The server sends `cache_headers` with each photo. The photos change on the date `changed_on`,
    and the load on the date `refresh_on` sets `refresh`.
    """
    asked = []

    def answer(request):
        is_new = date >= changed_on
        if request.headers["If-None-Match"] == str(is_new):
            request.reply(304)  # it need not repeat the caching headers
        else:
            request.reply(200, OTHER if is_new else PHOTO, ETag=str(is_new), **cache_headers)

    with web_server(answer) as server:
        urls = {f"i{n}": f"{server.url}/{n}.jpg" for n in range(count)}
        for date in dates:
            load_photo_urls(
                tmp_path, store, date, LOOPBACK | {"refresh": date == refresh_on}, **urls
            )
            asked.append(server.asked[:])
            server.asked.clear()
    return asked


def test_checks_of_cached_photos_are_spread_over_a_week(tmp_path, store):
    year = {"Cache_Control": "public, max-age=31536000, immutable", "Age": 90}
    asked = load_nightly(tmp_path, store, year, [*range(1, 17), 16], changed_on=10)
    assert list(map(len, asked)) == [35, *[5] * 15, 0]
    assert all(len({path for night in asked[n : n + 7] for path in night}) == 35 for n in range(10))
    assert set(families(store).values()) == {"blue"}


@pytest.mark.parametrize(
    ("cache_headers", "counts"),
    [
        ({}, [3, 3, 3, 3]),
        ({"Cache_Control": "max-age=3600"}, [3, 3, 3, 3]),
        ({"Cache_Control": "no-cache, max-age=999999"}, [3, 3, 3, 3]),
        ({"Cache_Control": "max-age=604800", "Age": 600000}, [3, 3, 3, 3]),
        ({"Cache_Control": "max-age=604800", "Age": 86400}, [3, 1, 1, 3]),
        ({"Cache_Control": "max-age=259200"}, [3, 0, 3, 3]),
    ],
)
def test_a_photo_is_cached_no_longer_than_its_server_allows(tmp_path, store, cache_headers, counts):
    asked = load_nightly(tmp_path, store, cache_headers, [1, 3, 4, 5], count=3, refresh_on=5)
    assert list(map(len, asked)) == counts


def test_the_error_for_a_missing_ca_bundle_names_its_variable(tmp_path, store, monkeypatch):
    monkeypatch.setenv("CURL_CA_BUNDLE", str(tmp_path / "none.pem"))
    with pytest.raises(DyelotError, match="CURL_CA_BUNDLE names"):
        load_photo_urls(tmp_path, store, a="https://photos.test/a.jpg")
