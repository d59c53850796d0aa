# ruff: noqa: E501  (lines of files stay whole)
import datetime as dt
import gzip
import shutil

import polars as pl
import pytest

from dyelot import InputError, Settings
from dyelot.pipeline.jobs.undo import undo
from dyelot.retail.sales.lines import LINE
from tests.pictures import RED, write_shirts
from tests.running import load, sell, table, tables, trends, write
from tests.sources import sales_of

SHOPIFY = """Name,Email,Currency,Total,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Billing Name,Cancelled at
#1,ann@example.com,EUR,50.00,2024-05-31 23:30:00 +0000,2,Tee,10.00,'007,Ann Private,
#1,,,,,1,Cap,30.00,CAP,,
#2,bob@example.com,USD,9.00,2024-05-30 10:00:00 +0000,1,Tee,9.00,007,Bob Private,{}
#2,,,,,1,Tip,1.00,,,
"""


def sold(store, *columns):
    return sorted(table(store, "sales").select(columns or ("sku", "quantity")).rows(), key=repr)


@pytest.mark.parametrize(
    "text",
    [
        "date,sku,quantity,price\n2024-04-13,0017,3,1234.50\n2024-04-03,90.750,-1,0.10\n",
        (
            "Sales in April\n\nOrder Date;SKU;Qty;Unit Price\n13.04.2024;0017;3;1.234,50\n;;;\n"
            "03.04.2024;90.750;-1;0,10\n"
        ),
        (
            "DATE\tStockCode\tUnits\tLine total\n4/13/24 5:00 PM\t0017\t3.0\t3,703.50\n4/3/24 "
            "9:00 AM\t90.750\t(1)\t0.10\nTotal\t\t2\t3,703.40\n"
        ),
        "day,sku,qty,price,revenue\r\n13 Apr 2024,'0017,3,1,3703.5\r\n3 Apr 2024,90.750,1-,1,-0.1",
    ],
)
def test_files_as_people_save_them(tmp_path, store, text):
    sell(write(tmp_path / "s.csv", text), store)
    assert sold(store, "date", "sku", "quantity", "revenue") == [
        (dt.date(2024, 4, 13), "0017", 3, 3703.5),
        (dt.date(2024, 4, 3), "90.750", -1, -0.1),
    ]


def test_symbols_name_currencies_and_an_orders_total_is_not_revenue(tmp_path, store):
    text = (
        "order,date,sku,price,total\n1,2024-01-01,a,€5,€12\n1,2024-01-01,b,€7,€12\n"
        "2,2024-01-01,a,£4,£4\n"
    )
    sell(write(tmp_path / "s.csv", text), store)
    assert sold(store, "quantity", "revenue", "currency") == [
        (1, 4, "GBP"),
        (1, 5, "EUR"),
        (1, 7, "EUR"),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2024-01-02,a,two,1", r"s.csv, line 3, column 'quantity': 'two' is not a number"),
        ("2024-01-02,a,1.5,1", "line 3, column 'quantity': '1.5' is not a whole number"),
        ("2024-01-02,a,,1", "line 3, column 'quantity': it is empty"),
        ("2024-01-02,a,1,NaN", "line 3, column 'price'"),
        ('2024-01-02,a,1,"1,250"', "--decimal"),
        ("2024-02-30,a,1,1", "line 3, column 'date': '2024-02-30' is not a date"),
        (",a,5,1", "line 3, column 'date': it is empty"),
        ("03/04/2024,a,1,1", "--date-order"),
        ("2024-01-02,a,1,1,50", "line 3: the row has more"),
    ],
)
def test_a_bad_line_is_named_and_nothing_changes(tmp_path, store, line, message):
    head = "date,sku,quantity,price\n"
    sell(write(tmp_path / "old.csv", head + "2023-01-01,z,1,1\n"), store)
    good, bad = (
        write(tmp_path / "good.csv", head + "2023-06-01,y,1,1\n"),
        write(tmp_path / "s.csv", f"{head}2024-01-01,a,1,1\n{line}\n"),
    )
    with pytest.raises(InputError, match=message):
        sell([good, bad], store)
    assert sold(store) == [("z", 1)]


def test_shopify_orders(tmp_path, store):
    amsterdam = {"timezone": "Europe/Amsterdam"}
    sell(write(tmp_path / "a.csv", SHOPIFY.format("")), store, settings=amsterdam)
    june, may = dt.date(2024, 6, 1), dt.date(2024, 5, 30)
    first = [("#1", june, "007", 20, "EUR"), ("#1", june, "CAP", 30, "EUR")]
    columns = ("order_id", "date", "sku", "revenue", "currency")
    assert sold(store, *columns) == [
        *first,
        ("#2", may, "007", 9, "USD"),
        ("#2", may, None, 1, "USD"),
    ]
    sell(
        write(tmp_path / "b.csv", SHOPIFY.format("2024-06-02 08:00:00 +0000")),
        store,
        settings=amsterdam,
    )
    assert sold(store, *columns) == first
    for path in store.rglob("*.parquet"):
        assert not any(
            word in str(pl.read_parquet(path, glob=False).rows())
            for word in ("Private", "example.com")
        )


def test_a_later_export_replaces_an_orders_lines(tmp_path, store):
    head = "order_id,date,sku,quantity\n"
    old = write(
        tmp_path / "old.csv",
        head + "1,2024-01-01,a,1\n2,2024-01-01,a,5\n2,2024-01-01,b,1\n,2024-01-01,z,1\n",
    )
    new = write(
        tmp_path / "new.csv",
        head + "2,2024-01-02,c,2\n3,2024-01-01,d,1\n1,2024-01-09,a,-1\n,2024-01-01,z,1\n",
    )
    expected = [("a", -1), ("a", 1), ("c", 2), ("d", 1), ("z", 1)]
    sell(new, store, date=2)
    sell(old, store, date=1)
    sell([old, new], tmp_path / "other")
    assert sold(store) == sold(tmp_path / "other") == expected


def test_overlap_without_order_ids(tmp_path, store):
    def export(name, *lines):
        return write(
            tmp_path / name,
            "date,sku\n" + "".join(f"2024-01-0{line[0]},{line[1]}\n" for line in lines),
        )

    early, late, other = (
        export("early.csv", "1a", "1a", "2b"),
        export("late.csv", "2c", "2b", "3d"),
        export("other.csv", "3e"),
    )
    for source in (early, early, late, early):
        sell(source, store)
    assert "".join(sku for sku, _ in sold(store)) == "aabcd"
    with pytest.raises(
        InputError, match=r"other.csv and late.csv both have sales on 2024-01-03.*--feed"
    ):
        sell(other, store)
    for options, skus in (
        ({"feed": "web"}, "aabcde"),
        ({"overlap": "add"}, "aabcde"),
        ({"overlap": "replace"}, "aabce"),
    ):
        runs = [sell(other, store, **options), sell(other, store, **options)]
        assert "".join(sku for sku, _ in sold(store)) == skus
        for run in runs:
            undo(run.run_id, Settings(store=store))
        assert len(sold(store)) == 5


def test_matching_says_what_it_assumed(tmp_path, store):
    write_shirts(tmp_path, a=RED)
    source = write(
        tmp_path / "s.csv",
        "date,sku,quantity\n2024-01-01,17,6\n2024-01-01,5,3\n2024-01-01,POST,1\n",
    )
    assert sell(source, store).facts["Matched"] == "0.0% of units"
    load(write(tmp_path / "listing.csv", "id,image\n0017,a.png\n05,a.png\n005,a.png\n"), store)
    summary = trends(store)
    assert summary.facts["Matched"] == "60.0% of units"
    assert "leading zeros, such as '17' to '0017'" in summary.notes[-2]
    assert "5 (3), POST (1)" in summary.notes[-1]


@pytest.mark.parametrize("ids", [{}, {"order_id": ""}])
def test_online_retail_reconciles_whole_or_in_overlapping_parts(data, tmp_path, ids):
    whole = data / "sales/online-retail.csv.gz"
    rows = pl.read_csv(gzip.decompress(whole.read_bytes()), infer_schema=False)
    rows.filter(pl.col("InvoiceDate") < "2011-08-10 12").write_csv(tmp_path / "a.csv")
    rows.filter(pl.col("InvoiceDate") > "2011-05-05 12").write_csv(tmp_path / "b.csv")
    sell(whole, tmp_path / "one", map=ids)
    for part in "ba":
        sell(tmp_path / f"{part}.csv", tmp_path / "two", map=ids)
    for store in (tmp_path / "one", tmp_path / "two"):
        trends(store)
        assert table(store, "sales").height == 541_909
        units, revenue, adjusted = (
            table(store, "trends").select("units", "revenue", "adjustments").sum().row(0)
        )
        assert (units, round(revenue, 2), adjusted) == (5_176_450, 9_747_747.93, -206_957)
    assert tables(tmp_path / "one", ["trends"]) == tables(tmp_path / "two", ["trends"])


@pytest.mark.parametrize(
    ("later", "units"),
    [
        ("1,2024-01-09,a,-1\n1,2024-01-09,c,1\n", 3),  # an exchange
        (
            "1,2024-01-02,a,-1\n1,2024-01-02,ship,0\n2,2024-01-01,z,1\n",
            3,
        ),  # a refund with a free line
        ("1,2024-01-02,c,5\n", 8),  # a till that starts its numbers again
        ("1,2024-01-02,a,1\n1,2024-01-02,b,2\n", 3),  # the same order, in another time zone
        ("1,2024-01-01,a,1\n", 1),  # an edit
    ],
)
def test_an_export_speaks_only_for_its_own_days(tmp_path, store, later, units):
    for lines in ("1,2024-01-01,a,1\n1,2024-01-01,b,2\n", later):
        sell(write(tmp_path / "s.csv", "order_id,date,sku,quantity\n" + lines), store)
    assert table(store, "sales")["quantity"].sum() == units


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "date,order,sku,price,total\n2024-01-01,1,a,10,20\n2024-01-01,1,b,10,20\n",
            [(1, 10, None)] * 2,
        ),
        (
            'date,order,sku,price,total\n2024-01-01,1,a,"1,234.50","2,469.90"\n2024-01-01,1,b,"1,234.50","2,469.90"\n',
            [(1, 1234.5, None)] * 2,
        ),
        ("date,sku,amount\n2024-01-01,a,$10\n2024-01-02,a,-10\n", [(-1, -10, "$"), (1, 10, "$")]),
        (
            "date,sku,price,status\n2024-01-01,a,1,Completed\n2024-01-01,a,2,Cancelled\n",
            [(1, 1, None)],
        ),
        ("date;sku;price\n2024-01-01;a;24.000\n", "--decimal"),
        ("date,sku\n24-01-05,a\n24-01-17,a\n", "dmy or ymd"),
        (
            "date,order,sku,total\n" + "".join(f"2024-01-01,{n // 2},{n},30\n" for n in range(10)),
            "order's total",
        ),
        ("1001,Jane Doe,jane@example.com\n", "^(?!.*Jane).*no header"),
    ],
)
def test_amounts_and_doubts(tmp_path, store, text, expected):
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            sell(write(tmp_path / "s.csv", text), store)
    else:
        sell(write(tmp_path / "s.csv", text), store)
        assert sold(store, "quantity", "revenue", "currency") == expected


def priced(tmp_path, text, **sales):
    source = write(tmp_path / "s.csv", text)
    lines = sales_of(source, **sales).lines
    assert lines.columns == list(LINE)
    assert lines.select("price", "discount").dtypes == [pl.Float64, pl.Float64]
    return lines.select("revenue", "price", "discount").rows()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("2,10,3", (17, 10, 3)),
        ("2,10,-3", (17, 10, -3)),
        ("2,€10,(€3)", (17, 10, -3)),
        ("2,10,", (20, 10, None)),
        ("-2,10,3", (-17, 10, 3)),
        ("-2,10,-3", (-17, 10, -3)),
        ("-2,-10,3", (-17, -10, 3)),
        ("2,-10,3", (-17, -10, 3)),
        ("2,,3", (None, None, 3)),
    ],
)
def test_a_discount_lowers_a_sale_and_shrinks_a_refund(tmp_path, cells, expected):
    text = f"date,sku,quantity,price,line discount\n2024-01-01,a,{cells}\n"
    assert priced(tmp_path, text) == [expected]


@pytest.mark.parametrize(
    ("headings", "cells", "mapped", "expected"),
    [
        ("qty", "1", {}, (None, None, None)),
        ("price,Discount Amount", "40,5", {}, (35, 40, 5)),
        ("price,Discount Amount", "-40,5", {}, (-35, -40, 5)),
        ("price,Discount Amount", "40,5", {"discount": ""}, (40, 40, None)),
        ("price,revenue,Discount Amount", "40,38,5", {}, (38, 40, 5)),
        ("price,Discount", "40,5", {"discount": ""}, (40, 40, None)),
        ("price,Discount", "40,5%", {}, (38, 40, 2)),
        ("price,Discount", "40,5", {"discount": "Discount"}, (35, 40, 5)),
        ("price,Line Discount %", "40,5", {}, (38, 40, 2)),
        ("price,Line Discount %,Line Discount", "40,5,2", {}, (38, 40, 2)),
    ],
)
def test_which_column_is_a_discount(tmp_path, headings, cells, mapped, expected):
    text = f"date,sku,{headings}\n2024-01-01,a,{cells}\n"
    assert priced(tmp_path, text, map=mapped) == [expected]


def test_shopifys_price_and_discount_are_published(tmp_path, store):
    head = "Name,Created at,Lineitem quantity,Lineitem price,Lineitem sku,Discount Amount,Lineitem discount\n"
    sell(write(tmp_path / "s.csv", head + "#1,2024-01-01,2,10,a,9,3\n#1,,1,5,b,,0\n"), store)
    assert sold(store, "sku", "revenue", "price", "discount") == [("a", 17, 10, 3), ("b", 5, 5, 0)]


def orders(path, *lines):
    """Each line is an order, a day of January, and a quantity."""
    rows = (f"{order},2024-01-{day:02},a,{quantity}\n" for order, day, quantity in lines)
    return write(path, "order_id,date,sku,quantity\n" + "".join(rows))


@pytest.mark.parametrize("old_date", [None, 3])
@pytest.mark.parametrize("new_date", [None, 10])
def test_the_export_whose_last_line_is_later_wins(tmp_path, old_date, new_date):
    old = orders(tmp_path / "old.csv", (1, 1, 5), (2, 2, 1))
    new = orders(tmp_path / "new.csv", (1, 1, 3), (2, 2, 1), (3, 9, 1))
    sell(old, tmp_path / "in order", old_date)
    assert "older" not in str(sell(new, tmp_path / "in order", new_date).notes)
    sell(new, tmp_path / "reversed", new_date)
    said = str(sell(old, tmp_path / "reversed", old_date).notes)
    assert ("taken for older than new.csv" in said) == (old_date is None)
    sell([new, old], tmp_path / "together", new_date)
    for store in ("in order", "reversed", "together"):
        assert sold(tmp_path / store) == [("a", 1), ("a", 1), ("a", 3)]


def test_a_date_or_replace_lets_a_short_export_correct_a_long_one(tmp_path):
    long = orders(tmp_path / "long.csv", (1, 1, 5), (2, 9, 1))
    short = orders(tmp_path / "short.csv", (1, 1, 3))
    sell(long, tmp_path / "dated", 10)
    sell(long, tmp_path / "undated", None)
    for store in ("dated", "undated"):
        shutil.copytree(tmp_path / store, tmp_path / f"{store} copy")
        sell(short, tmp_path / store, 20)
        sell(short, tmp_path / f"{store} copy", None, overlap="replace")
        assert sold(tmp_path / store) == sold(tmp_path / f"{store} copy") == [("a", 1), ("a", 3)]


def test_a_mistyped_year_is_refused_by_its_line(tmp_path, store):
    old = orders(tmp_path / "old.csv", (1, 1, 5), (2, 2, 1))
    write(old, old.read_text().replace("2024-01-02", "2204-01-02"))
    with pytest.raises(InputError, match=r"line 3.*2204-01-02 is more than a year from now"):
        sell(old, store, None)
    sell(old, store, None, skip_bad=1)
    sell(orders(tmp_path / "new.csv", (1, 1, 3), (3, 9, 1)), store, None)
    assert sold(store) == [("a", 1), ("a", 3)]


def test_an_export_that_adds_prices_replaces_the_one_without(tmp_path, store):
    sell(write(tmp_path / "a.csv", "date,sku,revenue\n2024-01-01,a,8\n"), store)
    richer = write(
        tmp_path / "b.csv", "date,sku,revenue,price,line discount\n2024-01-01,a,8,10,2\n"
    )
    assert [sell(richer, store).computed for _ in range(2)] == [1, 0]
    assert sold(store, "revenue", "price", "discount") == [(8, 10, 2)]


@pytest.mark.parametrize("order", ["", "1"])
def test_the_exports_of_two_shops_add_up_even_if_their_lines_are_alike(tmp_path, store, order):
    for shop, sku in (("North", "a"), ("South", "a"), ("West", "b"), ("North", "a")):
        text = f"date,order,sku,Store\n2024-01-01,{order},{sku},{shop}\n"
        sell(write(tmp_path / f"{shop}.csv", text), store, None)
    assert sorted(table(store, "sales")["location"]) == ["North", "South", "West"]


def test_an_export_that_gains_locations_is_not_counted_twice(tmp_path, store):
    sell(write(tmp_path / "a.csv", "date,sku\n2024-01-01,a\n"), store, None)
    sell(write(tmp_path / "a.csv", "date,sku,Shop\n2024-01-01,a,North\n"), store, None)
    assert table(store, "sales")["location"].to_list() == ["North"]
