import polars as pl
import pytest

from dyelot.catalogues.locations import without_credentials
from dyelot.files import redacted


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("https://bob:p@ss@cdn.example/a.jpg", "https://cdn.example/a.jpg"),
        ("https://bob:se/cret@cdn.example/a.jpg", "https://cdn.example/a.jpg"),
        (
            "https://cdn.example/a?v=1&api_key=x&X-Amz-Signature=y",
            "https://cdn.example/a?v=1&api_key=***&X-Amz-Signature=***",
        ),
        ("https://cdn.example:8443/a@2x.jpg?design=tee&colorcode=12", None),
    ],
)
def test_credentials_go_and_the_rest_stays(url, public):
    assert redacted(url) == pl.select(without_credentials(pl.lit(url))).item() == (public or url)
