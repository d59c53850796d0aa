"""A feed's reading is decided on its first load, stored with the run, and obeyed from then on."""

import datetime as dt
import re
import tomllib

import pytest

from dyelot import InputError
from tests.running import command, count, load, sell, table, write

HEADER = "When,Thing,How many,Stage,Shop\n"
FLAGS = {
    "map": {"date": "When", "sku": "Thing", "quantity": "How many", "status": "Stage"},
    "meanings": {"Layaway": "none"},
    "where": "Shop <> 'Demo'",
}


@pytest.fixture
def night(tmp_path, store):
    """A function that loads one night's file, and returns the date and units of all the sales."""

    def load_night(day, lines, **flags):
        text = HEADER + "".join(f"{day},{line}\n" for line in lines)
        sell(write(tmp_path / "night.csv", text), store, None, **flags)
        return sorted(table(store, "sales").select("date", "quantity").rows())

    return load_night


LINES = ["N,1,Paid,A", "N,2,Layaway,A", "N,4,Paid,Demo"]


def march(day):
    return dt.date(2024, 3, day)


def test_tomorrows_file_needs_no_flags(night):
    night("14/03/2024", LINES, **FLAGS)
    assert night("01/03/2024", LINES) == [(march(1), 1), (march(14), 1)]


def test_the_stored_date_order_never_overrules_a_clear_file(night):
    night("14/03/2024", LINES, **FLAGS)
    assert night("03/15/2024", LINES) == [(march(14), 1), (march(15), 1)]
    assert night("02/03/2024", LINES)[0] == (march(2), 1)


def test_the_stored_decimal_mark_settles_an_ambiguous_file(tmp_path, store):
    for day, price in (14, "12,50"), (15, "1.200"), (16, "7.25"):
        sell(write(tmp_path / "s.csv", f"date;sku;price\n2024-03-{day};N;{price}\n"), store, None)
    assert table(store, "sales").sort("date")["revenue"].to_list() == [12.5, 1200, 7.25]


def test_new_flags_change_later_loads_and_undo_takes_them_back(night, store):
    night("2024-03-14", LINES, **FLAGS)
    assert night("2024-03-15", LINES, meanings={"layaway": "sale"})[1:] == [
        (march(15), 1),
        (march(15), 2),
    ]
    assert len(night("2024-03-16", LINES)) == 5
    command("undo", table(store, "runs")["run_id"][1], "--store", store)
    assert night("2024-03-17", LINES)[-2:] == [(march(16), 2), (march(17), 1)]


def test_one_flag_resets_the_reading_and_other_feeds_have_their_own(night):
    night("2024-03-14", LINES, **FLAGS)
    for flags in {"reset_reading": True}, {"feed": "other"}:
        with pytest.raises(InputError, match="--map"):
            night("2024-03-15", LINES, **flags)
    night("2024-03-15", ["N,8,Paid,Demo"], reset_reading=True, map=FLAGS["map"])
    assert night("2024-03-16", ["N,8,Paid,Demo"])[-1] == (march(16), 8)


def test_one_off_flags_are_not_stored(night):
    night("2024-03-14", [*LINES, "N,0.5,Paid,A"], skip_bad=1, **FLAGS)
    with pytest.raises(InputError, match="--skip-bad 1"):
        night("2024-03-15", ["N,0.5,Paid,A"])


def test_an_unchanged_order_keeps_its_revenue_as_the_export_grows(tmp_path, store):
    text = "order,date,sku,qty,price,Discount Amount\n"
    for order, discounts in enumerate([(50, 0), (50, 0), *[(20, 0)] * 5, (0, 10)], start=1):
        for sku, discount in zip("AB", discounts, strict=True):
            text += f"{order},2024-03-{order:02},{sku},1,100,{discount}\n"
        sell(write(tmp_path / "s.csv", text), store, None)
        assert table(store, "sales").filter(order_id="1").sort("sku")["revenue"].to_list() == [
            50,
            100,
        ]


def test_arithmetic_refuses_a_later_file_but_never_changes_the_reading(tmp_path, store):
    header = "order,date,sku,qty,price,Total\n"
    sell(write(tmp_path / "a.csv", header + "1,2024-03-14,N,1,20,20\n"), store, None)
    later = write(tmp_path / "b.csv", header + "2,2024-03-15,N,1,20,45\n2,2024-03-15,R,1,25,45\n")
    with pytest.raises(InputError, match=r"the whole order's.*--map revenue="):
        sell(later, store, None)
    sell(later, store, None, map={"revenue": ""})
    assert table(store, "sales")["revenue"].sum() == 65


def test_a_dry_run_prints_the_stored_reading_as_a_jobs_config(night, tmp_path, store):
    night("14/03/2024", LINES, **FLAGS)
    source = write(tmp_path / "next.csv", HEADER + "".join(f"01/03/2024,{x}\n" for x in LINES))
    toml, said = command("sales", source, "--dry-run", "--store", store)
    assert "stored by an earlier load" in said
    assert tomllib.loads(toml)["sales"]["map"]["quantity"] == "How many"
    config = write(tmp_path / "job.toml", toml)
    again, said = command("sales", source, "--dry-run", "--config", config, cwd=tmp_path / "..")
    assert re.search(r"Lines +1 line, from 2024-03-01", said)
    assert tomllib.loads(again) == tomllib.loads(toml)


def test_stock_keeps_its_columns_of_locations(tmp_path, store):
    source = write(tmp_path / "s.csv", "SKU,Depot,Stall\nN,12,2\n")
    count(source, store, 1, map={"on_hand": ["Depot", "Stall"]})
    count(source, store, 2)
    counts = table(store, "stock").sort("date", "location").select("location", "on_hand")
    assert counts.rows() == [("Depot", 12), ("Stall", 2)] * 2


def test_a_listing_keeps_its_reading(tmp_path, store):
    source = write(tmp_path / "l.csv", "Nr,Ton,Brand,Cents\n1,Navy,Own,1999\n2,Red,Other,500\n")
    mapped = {"item_id": "'T' || Nr", "label": "Ton", "full_price": "Cents / 100"}
    load(source, store, 1, map=mapped, where="Brand = 'Own'")
    load(write(source, source.read_text() + "3,Green,Own,1125\n"), store, 2)
    items = table(store, "items").sort("item_id").select("item_id", "family", "full_price")
    assert items.rows() == [("T1", "blue", 19.99), ("T3", "green", 11.25)]


def test_the_catalogues_prices_give_away_cents(tmp_path, store):
    load(write(tmp_path / "l.csv", "sku,colour,price\nN,Navy,19.99\n"), store)
    source = write(tmp_path / "s.csv", "date,sku,qty,price\n2024-03-14,N,2,1799\n")
    with pytest.raises(InputError, match=r"in cents.*catalogue"):
        sell(source, store)


@pytest.mark.parametrize(
    "header", ["date,sku,qty,Shop,Till,New", "date,sku,qty,Shop", "date,sku,qty,Shop,Renamed"]
)
def test_flags_and_the_date_order_outlast_a_change_of_columns(tmp_path, store, header):
    first = write(tmp_path / "a.csv", "date,sku,qty,Shop,Till\n14/03/2024,N,1,A,x\n")
    sell(first, store, None, where="Shop <> 'Demo'", ignore=["Till"])
    rest = ",x" * (header.count(",") - 3)
    lines = f"{header}\n01/03/2024,N,2,A{rest}\n01/03/2024,N,4,Demo{rest}\n"
    sell(write(tmp_path / "b.csv", lines), store, None)
    assert sorted(table(store, "sales").select("date", "quantity").rows())[0] == (march(1), 2)
    assert table(store, "sales")["quantity"].sum() == 3


def test_a_flag_whose_column_is_gone_is_named(tmp_path, store):
    first = write(tmp_path / "a.csv", "date,sku,qty,Shop\n2024-03-14,N,1,A\n")
    sell(first, store, None, where="Shop <> 'Demo'")
    summary = sell(write(tmp_path / "b.csv", "date,sku,qty\n2024-03-15,N,1\n"), store, None)
    assert "--where \"Shop <> 'Demo'\" no longer applies" in " ".join(summary.notes)
