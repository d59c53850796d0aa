"""A load that repeats the last one takes a short cut, and publishes the same tables."""

import random

import pytest

from dyelot import Settings
from dyelot.pipeline.jobs.undo import undo
from dyelot.products.catalogues import record_items
from dyelot.products.items import publish
from tests.pictures import BLUE, RED, write_shirts
from tests.running import CATALOGUE_TABLES, calibrate, day, families, load, table, tables, write

LISTINGS = [
    "id,image,colour,price\na,r.png,red,5\nb,b.png,,6\nc,,Mole,7\n",
    "id,image,colour,price\na,r.png,red,5\nb,b.png,,9\n",
]


@pytest.fixture
def listing(tmp_path):
    write_shirts(tmp_path, r=RED, b=BLUE)
    return write(tmp_path / "listing.csv", LISTINGS[0])


def test_an_unchanged_listing_only_moves_the_last_date(listing, store, monkeypatch):
    load(listing, store, date=1)
    with monkeypatch.context() as patched:
        patched.delattr(publish, "_derive_item_tables")
        load(listing, store, date=2)
    assert set(table(store, "items")["first_seen", "last_seen"].rows()) == {(day(1), day(2))}
    write_shirts(listing.parent, b=RED)
    load(listing, store, date=3)
    assert families(store)["b"] == "red"


@pytest.mark.parametrize("seed", range(4))
def test_any_history_gives_the_tables_that_deriving_them_does(seed, listing, tmp_path, monkeypatch):
    fixes = write(tmp_path / "fixes.csv", "item,colour\na,green\n")

    def history(store):
        rng, date, text, options = random.Random(seed), 40, LISTINGS[0], {}
        for _ in range(14):
            date += rng.choice([1, 1, 1, 0, -2])
            change = rng.randrange(14)
            if change == 0:
                text = rng.choice(LISTINGS)
            elif change == 1:
                options = rng.choice([{}, {"corrections": fixes}, {"feed": "other"}])
            elif change == 2:
                options = {"settings": {"calibrate": {"words": {"Mole": "brown"}}}}
            summary = load(write(listing, text), store, date=date, **options)
            yield tables(store, [*CATALOGUE_TABLES, "prices"])
            if change == 3:
                undo(summary.run_id, Settings(store=store))
            elif change == 4:
                calibrate(store, words={"Mole": "grey"})

    quick = list(history(tmp_path / "quick"))
    for module in (publish, record_items):
        monkeypatch.setattr(module, "repeated_load", lambda *_: None)
    assert quick == list(history(tmp_path / "derived"))
