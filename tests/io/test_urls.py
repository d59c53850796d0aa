"""Tests of URL redaction, and of the ids and photo lists that are derived from URLs."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dyelot.io.urls import redact_text, redact_url, split_secrets
from dyelot.products.catalogues.locations import split_photos
from dyelot.products.catalogues.redaction import ids_from_images, redact_images
from dyelot.settings import Settings

SITE = "https://cdn.example"
EXPECTED_REDACTIONS = {
    "/a.jpg?zq=hunter2": "/a.jpg?zq=***",
    "/a.jpg;sid=hunter2": "/a.jpg;sid=***",
    "/a;jsessionid=hunter2/b.jpg?w=10": "/a;jsessionid=***/b.jpg?w=10",
    "/a.jpg;hunter2": "/a.jpg;***",
    "/a.jpg?hunter2": "/a.jpg?***",
    "/a.jpg?hunter2==": "/a.jpg?***",
    "/a.jpg#access_token=hunter2": "/a.jpg#access_token=***",
    "/a.jpg?v=1;t=hunter2": "/a.jpg?v=1;t=***",
    "/a.jpg?v=1&amp;k=hunter2": "/a.jpg?v=1&***;k=***",
    "/a.jpg?%74oken=hunter2": "/a.jpg?***",
    "/a.jpg?auth[key]=hun'ter2": "/a.jpg?auth[key]=***",
    "/a.jpg?v=hunter2hunter2hunter2": "/a.jpg?v=***",
    "/uc?id=hunter2": "/uc?id=***",
    "/resize?url=https%3A%2F%2Fx%2Fa%3Fk%3Dhunter2": "/resize?url=***",
    "/exp=1~hmac=hunter2/a.jpg": "/exp=***~hmac=***/a.jpg",
    "/p/https%3A%2F%2Fcdn%2Fa.jpg%3Ftoken%3Dhunter2": "/p/https%3A%2F%2Fcdn%2Fa.jpg%3F***",
    "/auth.token=hunter2/a.jpg": "/auth.token=***/a.jpg",
    "/token:hunter2/a.jpg": "/***/a.jpg",
    "/(S(hunter2))/a.jpg": "/***/a.jpg",
    "/a.jpg?h=hunter2": "/a.jpg?h=***",
    "/image/s--hunter2--/a.jpg": "/image/***/a.jpg",
    "/a?v=1&api_key=x&X-Amz-Signature=y": "/a?v=1&api_key=***&X-Amz-Signature=***",
    ":8443/a@2x.jpg?design=tee&colorcode=12": ":8443/a@2x.jpg?design=tee&colorcode=12",
    "/image/width=80,quality=75/a.jpg?id=12": "/image/width=80,quality=75/a.jpg?id=12",
}


def redact_in_column(url):
    """Redact a URL with the vectorised function that handles a whole column of photos."""
    return redact_images(pl.Series([url]), pl.Series([True])).item()


@pytest.mark.parametrize(("url", "public"), EXPECTED_REDACTIONS.items())
def test_only_harmless_values_escape_redaction(url, public):
    url, public = SITE + url, SITE + public
    assert redact_in_column(url) == redact_in_column(public) == public
    assert "hunter2" not in redact_text(f"cannot read '{url}': no")
    assert redact_url(redact_url(url)) == redact_url(url)


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("https://shop.example/feeds/hunter2/products.csv", "https://shop.example/***/***/products.csv"),
        ("https://shop.example/2024-01-31/Orders_20240131.csv.gz", None),
        ("https://shop.example/{date:%Y%m%d}/orders-{date}.csv?v=2", None),
        ("https://shop.example/9f8a7c6b5d4e.csv", "https://shop.example/***.csv"),
        ("https://shop.example/hunter2/", "https://shop.example/***/"),
        ("postgresql://me:a/b@c#d@db:5432/shop?password=x", "postgresql://db:5432/shop?password=***"),
        ("mysql+pymysql://me:hunter2@db/shop", "mysql+pymysql://db/shop"),
    ],
)  # fmt: skip
def test_a_source_keeps_only_its_host_dates_and_plain_file_name(url, public):
    assert redact_url(url) == (public or url)


@pytest.mark.parametrize("login", ["bob:p@ss", "bob:se/cret", "bob:se#cret", "token"])
def test_logins_are_removed(login):
    assert redact_text(f"https://{login}@cdn.example/a.jpg") == f"{SITE}/a.jpg"


@pytest.mark.parametrize("name", ["/shop/a;b=c#1.jpg", "s3://shop/day=1/a;b#1?.jpg"])
def test_paths_and_bucket_keys_are_not_redacted(name):
    assert redact_url(name) == name


@given(st.lists(st.sampled_from([*"?&;#=/@,~", "v=1", "k=x", "a.jpg", "s--x--", "id=7", "%3F"])))
def test_redacting_a_column_agrees_with_redacting_one_url(parts):
    url = f"{SITE}/{''.join(parts)}"
    assert redact_in_column(url) == split_secrets(url, web=True).public


def test_ids_from_urls_distinguish_photos_without_leaking_secrets():
    same = ["a.jpg", "a.JPG?v=1&width=9", "a.jpg?X-Amz-Date=1&X-Amz-Signature=2"]
    other = ["a.jpg?color=red", "a.jpg?code=hunter2", "a.jpg?code=hunter3", "a.jpg;s=hunter2"]
    ids = ids_from_images(pl.Series([f"{SITE}/{name}" for name in same + other])).to_list()
    assert ids[:4] == [f"{SITE}/a"] * 3 + [f"{SITE}/a?color=red"]
    assert len(set(ids)) == 5
    assert "hunter" not in str(ids)


def test_redacted_values_of_a_size_parameter_still_give_distinct_ids():
    urls = pl.Series([f"{SITE}/images?q=tbn:ANd9Gc{letter * 20}" for letter in "abc"])
    assert ids_from_images(urls).n_unique() == 3


@pytest.mark.parametrize(
    "photos",
    [
        ["a.jpg;sid=hunter2"],
        ["a.jpg;hunter2"],
        ["x?f=a.jpg;t=hunter2"],
        ["a.jpg?t=7|hunter.2|x/y+z="],
        ["a.jpg?crop=1,2,3", "b.jpg;sid=1", "c?k=1"],
    ],
)
@pytest.mark.parametrize("separator", ["|", ", ", ";", " "])
def test_a_cell_is_split_between_photos_and_never_within_a_secret(photos, separator):
    urls = [f"{SITE}/{photo}" for photo in photos]
    split_urls = split_photos(pl.DataFrame({"image": [separator.join(urls)]}))["image"].to_list()
    assert split_urls == [url.replace("|", "%7C") for url in urls]


def test_relative_urls_with_parameters_are_split_too():
    cells = pl.DataFrame({"image": ["a.jpg?v=1|b.png", "c, d.jpg?v=1, e.jpg?v=2"]})
    assert split_photos(cells)["image"].to_list() == [
        "a.jpg?v=1",
        "b.png",
        "c, d.jpg?v=1",
        "e.jpg?v=2",
    ]


def test_redaction_continues_past_a_space_in_a_url():
    url = "https://bob:my word@cdn.example/{date:%d %m}/o 1.csv?report=Daily Sales&key=hunter2"
    (source,) = Settings().override(sales={"source": url}).sales.source
    message = redact_text(f"cannot download {source.replace('{date:%d %m}', 'x')} because")
    assert message == f"cannot download {SITE}/***/o%201.csv?report=***&key=*** because"
