"""Fixtures for the tests of the report."""

import pytest

from tests.browsing import browser
from tests.pictures import BLUE, GREEN, RED, write_shirts
from tests.running import write


@pytest.fixture
def visit():
    """Yield a function that opens a store's report in the browser."""
    with browser() as open_page:
        yield lambda store, *args, **options: open_page(store / "report.html", *args, **options)


@pytest.fixture
def mislabelled_listing(tmp_path):
    """List three shirts, two with the wrong label, and an item with a missing photo."""
    write_shirts(tmp_path, r=RED, b=BLUE, g=GREEN)
    rows = "0017,r.png,green,Tops\n=a,b.png,orange,Tops\nok,g.png,green,Hats\ngone,x.png,red,Hats\n"
    return write(tmp_path / "listing.csv", "id,image,colour,category\n" + rows)
