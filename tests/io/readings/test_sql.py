"""`--map` and `--where` take SQL, and `--skip-bad` leaves out the lines that cannot be read."""

import re

import pytest

from dyelot import InputError
from tests.retail.sales.reading import read, totals

TEXT = """date,sku,qty,Pack count,price cents,Shop,qty * 2
2024-03-14,007,2,6,150,Web,100
2024-03-15,R,1,1,2500,,100
2024-03-16,R,4,1,2500,Outlet,100
"""
PRICE = {"price": '"price cents" / 100'}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({"map": PRICE}, {"007": (2, 3), "R": (5, 125)}),
        ({"map": PRICE | {"quantity": 'qty * "Pack count"'}}, {"007": (12, 18), "R": (5, 125)}),
        ({"map": PRICE | {"quantity": "qty * 2"}}, {"007": (100, 150), "R": (200, 5000)}),
        ({"map": PRICE | {"sku": "'X-' || sku"}}, {"X-007": (2, 3), "X-R": (5, 125)}),
        ({"map": PRICE, "where": "Shop <> 'Outlet'"}, {"007": (2, 3), "R": (1, 25)}),
        ({"map": PRICE, "where": "qty > 1 AND date < '2024-03-16'"}, {"007": (2, 3)}),
    ],
)
def test_sql_works_on_each_row(tmp_path, flags, expected):
    assert totals(read(tmp_path, TEXT, **flags)) == expected


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"map": {"quantity": "SUM(qty)"}}, "single row"),
        ({"map": {"quantity": "qty * packs"}}, "no column 'packs'"),
        ({"where": "sku IN (SELECT * FROM read_csv('other.csv'))"}, "no column"),
        ({"where": "qty > 1; DROP TABLE self"}, "stray ;"),
        ({"where": "qty + 1"}, "needs a condition"),
        ({"where": "date > '15/03/2024'"}, "YYYY-MM-DD"),
    ],
)
def test_sql_that_is_wrong_or_looks_at_other_rows_is_refused(tmp_path, flags, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, TEXT, **flags)


def test_a_condition_on_an_orders_first_line_holds_for_the_whole_order(tmp_path):
    text = "order,date,Shop,sku,qty\n1,2024-03-14,A,N,1\n1,,,R,2\n2,2024-03-14,B,N,4\n2,,,R,8\n"
    assert read(tmp_path, text, where="Shop = 'A'").lines["quantity"].to_list() == [1, 2]


BAD = """date,sku,qty
2024-03-14,N,3
2024-03-14,X,0.5
2024-02-30,X,1
9999-01-01,X,1
2024-03-15,R,1
"""


def test_up_to_n_bad_lines_are_left_out_and_listed(tmp_path):
    with pytest.raises(InputError, match=r"line 3.*whole number.*--skip-bad 3"):
        read(tmp_path, BAD, skip_bad=2)
    file = read(tmp_path, BAD, skip_bad=3)
    assert file.lines["sku"].to_list() == ["N", "R"]
    reasons = ["line 3.*whole number", "line 4.*not a date", "line 5.*a year from now"]
    for note, reason in zip(file.reading.notes, reasons, strict=True):
        assert re.search(reason, note)


def test_a_bad_cell_on_an_unwanted_row_does_no_harm(tmp_path):
    assert read(tmp_path, BAD, where="sku <> 'X'").lines["sku"].to_list() == ["N", "R"]
