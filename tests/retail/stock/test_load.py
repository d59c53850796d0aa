# ruff: noqa: E501  (lines of files stay whole)
import shutil
import subprocess
import sys

import pytest
import xlsxwriter

from dyelot import InputError, Settings
from dyelot.pipeline.jobs.init import scan_folder
from dyelot.pipeline.jobs.repair import repair
from dyelot.pipeline.jobs.undo import undo
from tests.running import command, count, day, run_kind, table, write
from tests.web import web_server

SHOPIFY = "Handle,Title,Option1 Name,Option1 Value,Option2 Name,Option2 Value,Option3 Name,Option3 Value,SKU,HS Code,COO"
AMAZON = "Date,FNSKU,MSKU,Disposition,Starting Warehouse Balance,Receipts,Ending Warehouse Balance,Location\n"


def counts(store, *columns):
    return sorted(table(store, "stock").select(columns).rows(), key=repr)


@pytest.fixture
def loaded(tmp_path, store):
    def load(text, date=None, name="stock.csv", **settings):
        return count(write(tmp_path / name, text), store, date, **settings)

    return load


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            f"{SHOPIFY},Location,Incoming (not editable),Unavailable (not editable),Committed (not editable),Available (not editable),On hand (current),On hand (new)\n"
            "tee,Tee,Size,S,,,,,'001,,,Shop,9,1,2,4,7,\ntee,Tee,Size,S,,,,,'001,,,Depot,0,0,3,-3,0,\n"
            "tee,Tee,Size,M,,,,,,,,Shop,0,0,0,2,2,\ntee,Tee,Size,M,,,,,,,,Depot,not stocked,not stocked,not stocked,not stocked,not stocked,\n",
            [("001", "Depot", 0, 3), ("001", "Shop", 4, 0), ("Tee - M", "Shop", 2, 0)],
        ),
        (
            f"{SHOPIFY},Store,12 High St\ntee,Tee,Size,S,,,,,001,,,4,-3\ntee,,,M,,,,,002,,,not stocked,0\n",
            [("001", "12 High St", 0, 3), ("001", "Store", 4, 0), ("002", "12 High St", 0, 0)],
        ),
        (
            "ID,Type,SKU,Name,Published,In stock?,Stock,Low stock amount,Parent\n1,variable,tee,Tee,1,1,30,,\n"
            "2,variation,001,S,1,1,parent,,tee\n3,variation,,M,1,backorder,'-7,,tee\n4,simple,cap,Cap,1,1,,2,\n5,simple,hat,Hat,1,0,,,\n",
            [("3", None, 0, 7), ("hat", None, 0, 0), ("tee", None, 30, 0)],
        ),
        (
            "id,handle,sku,name,inventory_Main_Outlet,reorder_point_Main_Outlet,inventory_Depot\nx,tee,001,Tee,4.00000,10,\n",
            [("001", "Main_Outlet", 4, 0)],
        ),
        (
            "Handle,Title,Option1 Value,Variant SKU,Variant Inventory Tracker,Variant Inventory Qty,Image Src\n"
            "tee,Tee,S,001,shopify,4,a.jpg\ntee,,M,002,,0,\ntee,,,,,,b.jpg\n",
            [("001", None, 4, 0)],
        ),
        (
            "sku,store_view_code,product_type,qty\n001,,simple,4.0000\n001,de,simple,\ntee,,configurable,0.0000\n",
            [("001", None, 4, 0)],
        ),
        (
            "Stock report\n\nSKU;Warehouse;Qty on hand\n001;A;1 200\n002;A;n/a\n\n003;A;(2)\nTotal;;1198\n",
            [("001", "A", 1200, 0), ("003", "A", 0, 2)],
        ),
        (
            "sku,location,in_stock,qty\nTotal Eclipse,A,1,5\nTotal Eclipse,B,1,2\nTotal Eclipse,,1,7\nb,A,0,0\nb,All locations,0,0\n",
            [("Total Eclipse", "A", 5, 0), ("Total Eclipse", "B", 2, 0), ("b", "A", 0, 0)],
        ),
    ],
    ids=[
        "Shopify",
        "Shopify across",
        "WooCommerce",
        "Lightspeed",
        "products",
        "Magento",
        "report",
        "sums",
    ],
)
def test_exports_without_dates(loaded, store, text, expected):
    with pytest.raises(InputError, match="--date"):
        loaded(text)
    loaded(text, date=5)
    assert counts(store, "sku", "location", "on_hand", "oversold") == expected
    assert set(counts(store, "date")) == {(day(5),)}


def test_amazons_ledger_counts_only_what_can_sell(loaded, store):
    loaded(AMAZON)
    rows = "01/2024,X1,a,SELLABLE,5,10,7,US\n01/2024,X2,a,SELLABLE,1,0,1,US\n01/2024,X1,a,DEFECTIVE,9,0,9,US\n"
    loaded(AMAZON + rows)
    loaded(AMAZON + rows + "02/2024,X1,a,SELLABLE,8,0,0,US\n")
    assert counts(store, "date", "on_hand", "received") == [(day(1), 6, 10), (day(32), 8, 0)]


def test_a_column_or_a_sheet_for_each_date(loaded, store, tmp_path):
    expected = [(day(1), "a", 5), (day(1), "b", 0), (day(8), "a", 3)]
    loaded("sku,2024-01-01,2024-01-08\na,5,3\nb,0,\n")
    assert counts(store, "date", "sku", "on_hand") == expected
    with xlsxwriter.Workbook(tmp_path / "stock.xlsx") as book:
        for name, rows in (("2024-01-01", [("a", 5), ("b", 0)]), ("2024-01-08", [("a", 3)])):
            sheet = book.add_worksheet(name)
            for number, row in enumerate([("SKU", "Stock"), *rows]):
                sheet.write_row(number, 0, row)
    count(tmp_path / "stock.xlsx", tmp_path / "other")
    assert counts(tmp_path / "other", "date", "sku", "on_hand") == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,sku,on_hand\n2024-01-01,a,1\n2024-01-01,b,lots\n", "line 3.*'lots' is not a number"),
        ("date,sku,on_hand\n2024-01-01,a,2.5\n", "line 2.*whole number"),
        ("date,sku,on_hand\n2024-01-01,a,5012345678900\n", "line 2.*likely"),
        ("date,sku,on_hand\n2024-01-01,a,$12\n", "line 2.*units"),
        ("date,sku,on_hand\n2024-01-01,a,1.200\n", "decimals or thousands"),
        ("date,sku,on_hand\n03/04/2024,a,1\n", "date.order"),
        ("date,sku,on_hand\n2024-01-01,a,1\n,b,1\n", "line 3.*empty"),
        ("date,sku,on_hand\n2024-01-01,2.00412E+12,1\n", "rounded"),
        ("date,sku,bin,on_hand\n2024-01-01,a,1,4\n2024-01-01,a,2,4\n", "line 3.*counted twice"),
        (
            "Date,MSKU,Event Type,Quantity,Disposition\n2024-01-01,a,Receipts,5,SELLABLE\n",
            "movements",
        ),
        ("order_id,date,sku,quantity\n1,2024-01-01,a,5\n", "lists sales"),
        ("date,sku,quantity,price\n2024-01-01,a,5,9\n", "lists sales"),
        ("Week Ending,sku,stock\n2024-01-07,a,5\n", "'Week Ending' is the last day"),
        ("date,sku,Closing stock\n2024-01-01,a,5\n", "end of a period"),
        ("date,sku,colour\n2024-01-01,a,red\n", "--map on_hand"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_changes_nothing(loaded, store, text, cause):
    loaded("date,sku,on_hand\n2023-01-01,a,1\n")
    with pytest.raises(InputError, match=cause):
        loaded(text)
    assert counts(store, "sku", "on_hand") == [("a", 1)]


def test_repeated_rows_count_once_and_bins_add_up_when_told(loaded, store):
    loaded("date,sku,on_hand\n2024-01-01,a,4\n2024-01-01,a,4\n")
    loaded("date,sku,bin,on_hand\n2024-01-01,b,1,4\n2024-01-01,b,2,-1\n", repeats="add")
    assert counts(store, "sku", "on_hand", "oversold", "received") == [
        ("a", 4, 0, None),
        ("b", 4, 1, None),
    ]


def test_the_later_export_prevails_and_a_total_is_never_added_to_its_parts(loaded, store):
    later = loaded("date,sku,on_hand\n2024-01-01,a,9\n2024-02-05,a,2\n")
    earlier = loaded("date,sku,location,on_hand\n2024-01-01,a,x,4\n2024-01-01,b,x,1\n")
    assert any("A later export prevails on 1 count" in note for note in earlier.notes)
    assert counts(store, "sku", "on_hand") == [("a", 2), ("a", 9), ("b", 1)]
    undo(later.run_id, Settings(store=store))
    assert counts(store, "sku", "on_hand") == [("a", 4), ("b", 1)]


def test_two_files_of_one_day_that_differ_are_refused(tmp_path, store):
    files = [write(tmp_path / f"{n}.csv", f"sku,on_hand\na,{n}\n") for n in (1, 2)]
    with pytest.raises(InputError, match="own --feed"):
        count(files, store, 1)


@pytest.mark.parametrize("lost", ["stock", "_private/stock/batches", "_private/stock/pointers"])
def test_repair(loaded, store, lost):
    loaded("date,sku,on_hand\n2024-01-01,a,9\n2024-02-05,a,2\n")
    loaded("sku,on_hand\na,3\n", date=36)
    before = counts(store, "date", "on_hand")
    shutil.rmtree(store / lost)
    assert not any("LOST" in note for note in repair(Settings(store=store)).notes)
    assert counts(store, "date", "on_hand") == before == [(day(1), 9), (day(36), 3)]


def test_init_tells_stock_from_sales_and_listings(tmp_path):
    write(tmp_path / "a.csv", "date,sku,on_hand\n2024-01-01,a,1\n")
    write(tmp_path / "b.csv", "date,sku,quantity\n2024-01-01,a,1\n")
    write(tmp_path / "c.csv", "sku,image,stock\na,a.jpg,1\n")
    assert scan_folder(tmp_path).sources == {
        "stock": ["a.csv"],
        "sales": ["b.csv"],
        "catalogue": ["c.csv"],
    }


def test_a_job_dates_its_stock_and_a_backfill_loads_each_day(tmp_path, server):
    for number in (1, 8):
        write(tmp_path / f"{day(number)}.csv", f"sku,on_hand\na,{number}\n")
    job = write(tmp_path / "job.toml", '[stock]\nsource = "{date}.csv"\n')
    command("backfill", job, "--from", day(1), "--to", day(9), env=server)
    write(job, '[stock]\nsource = "2024-01-01.csv"\n')
    command("run", job, "--date", day(20), env=server)
    assert counts(tmp_path / "store", "date", "on_hand") == [(day(1), 1), (day(20), 1), (day(8), 8)]
    assert "needs --date" in command("stock", tmp_path / "2024-01-01.csv", "--dry-run")[1]


def test_real_exports(data, tmp_path):
    for path in (data / "exports").glob("*.csv"):
        assert count(path, tmp_path / path.stem, 1).facts["Read as"] != "a plain table of stock"
    assert set(counts(tmp_path / "magento-products", "on_hand")) == {(100,)}


def test_two_urls_that_differ_only_in_a_hidden_value_are_both_loaded(store):
    bodies = {
        "/stock.csv?shop=a": b"sku,on hand\nA,3\n",
        "/stock.csv?shop=b": b"sku,on hand\nB,40\n",
    }
    with web_server(lambda request: request.reply(200, bodies[request.path])) as web:
        allowed = {"downloads": {"allow_hosts": "127.0.0.1"}}
        run_kind("stock", store, 1, allowed, source=[web.url + path for path in bodies])
    assert sorted(table(store, "stock").select("sku", "on_hand").rows()) == [("A", 3), ("B", 40)]


def test_a_snapshot_opens_more_files_than_the_soft_limit_of_macos(tmp_path, store):
    months = [f"{year}-{month:02}-01,a,1\n" for year in range(2011, 2025) for month in range(1, 13)]
    for feed in ("shop", "warehouse"):
        count(write(tmp_path / "s.csv", "date,sku,on_hand\n" + "".join(months)), store, feed=feed)
    script = (
        "import dyelot, resource as r, sys;"
        "r.setrlimit(r.RLIMIT_NOFILE, (256, r.getrlimit(r.RLIMIT_NOFILE)[1]));"
        "print(dyelot.Store(sys.argv[1]).stock.collect().height)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, store]) == b"336\n"
