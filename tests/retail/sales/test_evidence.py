# ruff: noqa: E501  (lines of files stay whole)
"""No number is guessed: a file's arithmetic or its words settle it, or the file is refused."""

import datetime as dt

import pytest

from dyelot import InputError
from tests.retail.sales.reading import read, totals
from tests.running import real_command, write


def dated(headings, *lines):
    return f"date,sku,{headings}\n" + "".join(f"2024-03-14,{line}\n" for line in lines)


RIGHT = {
    "a quantity by arithmetic": dated("price,Wieviel,total", "N,20,3,60", "R,25,1,25"),
    "a quantity by a word": dated("price,Pairs out", "N,20,3", "R,25,1"),
    "a quantity from the total": dated("price,line total", "N,20,60", "R,25,25"),
    "money by arithmetic": dated("qty,A,B", "N,3,20,60", "R,1,25,25"),
    "a total by arithmetic": dated("qty,price,Takings", "N,2,20,40", "N,1,30,20", "R,1,25,25"),
    "a percentage": dated("qty,price,Discount,total", "N,3,25,20,60", "R,1,25,0,25"),
    "a fraction": dated("qty,price,Discount,total", "N,3,25,0.2,60", "R,1,25,0,25"),
    "a discount on each unit": dated("qty,price,Discount,total", "N,3,25,5,60", "R,1,25,0,25"),
    "a total before its discount": dated("qty,price,line discount,total", "N,3,25,15,75", "R,1,25,0,25"),
    "a price before discount": dated("qty,Price before discount,revenue", "N,3,75,60", "R,1,25,25"),
    "an order's discount on each line": dated(
        "order,qty,price,discount amount", "N,1,2,25,16.25", "R,1,1,31.25,16.25", "N,2,1,25,5", "R,2,0,10,5"
    ),
    "an order's discount on its first line": dated(
        "order,qty,price,discount amount", "N,1,2,25,16.25", "R,1,1,31.25,", "N,2,1,20,0"
    ),
    "refunded units": dated("qty,qty returned,total", "N,4,1,80", "R,1,0,25"),
    "refunded units beside net sales": dated("qty,qty returned,net sales", "N,4,1,60", "R,1,0,25"),
    "formulas never calculated": dated("qty,price,line total", "N,3,20,0", "R,1,25,0"),
    "a refund with its own row": dated("order,qty,price,status", "N,1,4,20,paid", "N,1,1,20,refunded", "R,2,1,25,closed"),
    "subtotals": "date,sku,qty,total\n2024-03-14,N,2,40\n2024-03-14,R,1,25\n2024-03-14,Total,3,65\n2024-03-15,N,1,20\n15 March total,,1,20\nGrand total,,4,85\n",
    "sums above their lines": "date,sku,qty,total\n2024-03-14,,3,65\n2024-03-14,N,2,40\n2024-03-14,R,1,25\n2024-03-15,,1,20\n2024-03-15,N,1,20\n",
    "order fields once": "order,date,status,sku,qty,price\n1,2024-03-14,Sale,N,3,20\n,,,R,1,25\n2,2024-03-15,Cancelled,N,1,20\n,,,R,1,25\n",
    "a date once a day": "date,sku,qty,price\n2024-03-14,N,1,20\n,R,1,25\n2024-03-15,N,1,20\n,N,1,20\n",
    "a tax invoice": dated("document type,qty,price", "N,Tax Invoice,3,20", "R,Cash Sale,1,25"),
    "a voucher that is no total": dated("qty,price,Used", "N,2,20,40", "N,1,20,0", "R,1,25,0"),
    "one line's status": dated("order,qty,price,status", "N,1,1,20,Returned", "R,1,1,25,", "N,2,3,20,"),
    "a status on a receipt's own row": dated("order,line type,qty,total,status", ",1,Sale,1,20,VOIDED", "N,1,Sale Line,1,20,", ",2,Sale,4,85,CLOSED", "N,2,Sale Line,3,60,", "R,2,Sale Line,1,25,"),
    "a refund by its money": dated("qty,total", "N,4,80", "N,1,-20", "R,1,25"),
    "a type under another heading": dated("qty,price,Sale/Return", "N,4,20,S", "N,1,20,R", "R,1,25,S"),
    "a return as a status": dated("qty,price,status", "N,4,20,Sale", "N,1,20,Return", "R,1,25,Sale"),
    "a second status": dated("qty,price,status,payment status", "N,3,20,Done,Paid", "R,1,25,Done,Paid", "R,1,25,Done,Refunded"),
    "a state": dated("qty,price,State", "N,3,20,closed", "R,1,25,closed", "R,1,25,voided"),
    "states of addresses": dated("qty,price,State,State", "N,3,20,TX,TX", "R,1,25,OK,NY"),
    "a flag for voids": dated("qty,price,Voided", "N,3,20,FALSE", "R,1,25,", "R,1,25,TRUE"),
    "a flag for returns": dated("qty,price,Is return", "N,4,20,0", "N,1,20,1", "R,1,25,0"),
    "a flag for refunds": dated("qty,price,Refunded", "N,3,20,no", "N,2,20,yes", "R,1,25,no"),
    "returns beside a net total": dated("Sold,Returned,price,total", "N,5,2,20,60", "R,1,0,25,25"),
    "gross sales": dated("qty,Gross Sales,Discounts", "N,3,66,-6", "R,1,25,0"),
    "rates and dashes": dated("qty,price,Discount", "N,3,25,20% off", "R,1,25,-"),
    "a discount per unit": dated("qty,price,Discount per unit", "N,3,22,£2.00", "R,1,25,"),
    "an accountant's zero": dated("qty,price,Discount amount", "N,3,£22,£6.00", "R,1,£25, £-  "),
    "stock going out": dated("entry type,qty,sales amount", "N,Sale,-3,60", "R,Sale,-1,25"),
    "stock going out at a price": dated("type,qty,price", "N,Sale,-3,20", "R,Sale,-1,25", "R,Goods in,9,8"),
    "a day's total of one line": "date,sku,qty,total\n2024-03-14,N,3,60\n2024-03-14,,3,60\n2024-03-15,R,1,25\n2024-03-15,,1,25\n",
    "a cancelled fulfilment": dated("qty,price,status,fulfillment status", "N,3,20,Paid,Sent", "R,1,25,Paid,", "R,1,25,Paid,Cancelled"),
    "a net total": dated("qty,Amount,Discount,Net total", "N,3,66,6,60", "R,1,25,0,25"),
    "the price paid": dated("qty,Price,Price paid", "N,3,22,20", "R,1,25,25"),
    "a code beside a name": "date,item,code,qty,price\n2024-03-14,Navy,N,3,20\n2024-03-14,Red,R,1,25\n",
}  # fmt: skip


@pytest.mark.parametrize("kind", RIGHT)
def test_a_file_settles_its_own_reading(tmp_path, kind):
    assert totals(read(tmp_path, RIGHT[kind])) == {"N": (3, 60), "R": (1, 25)}


@pytest.mark.parametrize(
    ("text", "cause", "flags", "expected"),
    [
        (dated("price,Wieviel", "N,20,3"), "--map 'quantity=Wieviel'", {"map": {"quantity": "Wieviel"}}, (3, 60)),
        (dated("price,Wieviel", "N,20,3"), "--map quantity=\\.", {"map": {"quantity": ""}}, (1, 20)),
        (dated("price,Wieviel", *["N,1,1"] * 2000, "N,1,3"), "could be one", {"map": {"quantity": "Wieviel"}}, (2003, 2003)),
        (dated("price,Sold", "N,20,2", "N,20,3", "N,20,n/a"), "--skip-bad 1", {"skip_bad": 1}, (5, 100)),
        (dated("price,Amount", "N,20,2", "N,20,3"), "units or money", {"map": {"quantity": "Amount"}}, (5, 100)),
        (dated("qty,price,Total", "N,1,10,10", "N,1,10,20", "N,1,10,30"), "running total", {"map": {"revenue": ""}}, (3, 30)),
        (dated("qty,price,Discount", "N,1,10,10%", "N,1,10,8"), "amount or a percentage", {"map": {"discount": ""}}, (2, 20)),
        (dated("price,Discount", "N,40,5"), "amount or a percentage", {"map": {"discount_percent": "Discount"}}, (1, 38)),
        (dated("qty,Price (Gross)", "N,1,20", "N,2,40", "N,3,60"), "grows with the quantity", {"map": {"revenue": "Price (Gross)"}}, (6, 120)),
        (dated("qty,Amount", "N,1,20", "N,2,20", "N,3,20"), "does not grow", {"map": {"price": "Amount"}}, (6, 120)),
        (dated("qty,price,type", "N,2,20,Sale", "N,1,20,Layaway"), "--means 'Layaway=sale'", {"meanings": {"layaway": "none"}}, (2, 40)),
    ],
)  # fmt: skip
def test_a_doubt_is_refused_with_the_flag_that_settles_it(tmp_path, text, cause, flags, expected):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)
    assert totals(read(tmp_path, text, **flags)) == {"N": expected}


def test_a_sum_alone_never_removes_a_line_with_a_sku(tmp_path):
    text = dated("qty,total", "A,1,10", "B,2,20", "C,3,30", "TOTAL-CARE,6,60")
    assert totals(read(tmp_path, text)) == {
        "A": (1, 10), "B": (2, 20), "C": (3, 30), "TOTAL-CARE": (6, 60)
    }  # fmt: skip


def test_statuses_are_told_with_their_units(tmp_path):
    unsold = ["Refunded", "returned", "draft", "trash", "Declined", "fraud", "wc-cancelled"]
    sold = ["Pending payment", "Unshipped", "closed", "partially_refunded", "Mauve"]
    text = dated("qty,status", *(f"{word},2,{word}" for word in unsold + sold))
    with pytest.raises(InputError, match=r"2 of the file's 24 units.*--means 'Mauve=sale'"):
        read(tmp_path, text)
    file = read(tmp_path, text, meanings={"mauve": "sale"})
    assert set(totals(file)) == set(sold)
    assert "draft 2 (none)" in file.reading.totals["Units by status"]


def test_a_column_a_week(tmp_path):
    file = read(tmp_path, "SKU,2024-W05,2024-W06,Total\nN,12,8,20\nR,-,4,4\nTotal,12,12,24\n")
    assert sorted(file.lines.select("date", "sku", "quantity").rows()) == [
        (dt.date(2024, 1, 29), "N", 12),
        (dt.date(2024, 2, 5), "N", 8),
        (dt.date(2024, 2, 5), "R", 4),
    ]


def test_the_reading_says_what_was_used_and_what_was_not(tmp_path):
    text = dated("Qty,Unit price,Shipping amount", "N,3,20,5", "R,1,25,5") + "Total,,4,,10\n"
    assert read(tmp_path, text).reading.facts() == {
        "Read as": "plain lines of sales",
        "Reading": "new for this header",
        "Columns": "date: 'date'; sku: 'sku'; quantity: 'Qty'; price: 'Unit price'",
        "Not used": "'Shipping amount'",
        "Left out": "1 row as totals",
        "Lines": "2 lines, from 2024-03-14 to 2024-03-14",
        "Units": "4 net, after 0 returned",
        "Revenue": "85.00",
        "Units by Shipping amount": "5: 4",
    }


def test_a_total_is_found_though_most_lines_are_marked_down(tmp_path):
    text = dated("qty,price,Till", "N,2,20,40", *["N,2,20,30"] * 4)
    assert totals(read(tmp_path, text)) == {"N": (10, 160)}


def test_a_revenue_that_lacks_lines_says_so(tmp_path):
    file = read(tmp_path, dated("qty,price", "N,3,20", "R,1,"))
    assert file.reading.totals["Revenue"] == "60.00; none on 1 line"


def test_a_dry_run_needs_no_store_and_no_prefect(tmp_path):
    source = write(tmp_path / "s.csv", dated("qty,price", "N,3,20"))
    done = real_command(
        "sales", source, "--dry-run", cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    said = "".join(done)
    assert "60.00" in said
    assert "polars" in said
    assert "prefect" not in said
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("SKU,Jan 2024,Feb 2024\nN,£10,£20\n", "needs units"),
        ("SKU,Jan 2024,Feb 2024,Mar (part)\nN,1,2,3\n", "looks like a period"),
        (dated("qty", "N,3") + "Returns,,\n2024-03-15,N,1\n", "may be returns"),
    ],
)
def test_a_layout_in_doubt_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_a_product_may_be_called_total(tmp_path):
    text = dated("qty,price", "Tee,1,10", "Total Look Dress,1,10", "Top,2,10")
    assert totals(read(tmp_path, text))["Total Look Dress"] == (1, 10)


def test_a_sale_price_beside_a_price_is_not_guessed_at(tmp_path):
    text = dated("qty,Price,Sale Price", "N,1,50,35", "R,2,20,20")
    with pytest.raises(InputError, match="either could be what was paid"):
        read(tmp_path, text)
    assert read(tmp_path, text, map={"price": "Sale Price"}).lines["revenue"].sum() == 75
