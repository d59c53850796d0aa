# ruff: noqa: E501  (lines of files stay whole)
"""A column that would change the totals is used or refused, and each refusal's flags go on."""

import re
import shlex

import pytest

from tests.running import command, write


def dry_run(tmp_path, kind, text, *flags, status=0):
    source = write(tmp_path / "export.csv", text)
    return command(kind, source, "--dry-run", *flags, status=status, cwd=tmp_path)[1]


def units_in(said):
    return int(re.search(r"(?:Units|On hand) +(-?\d+)", said)[1])


def offered_flags(refusal):
    """Return the arguments of each `pass --flag ...` in a refusal."""
    value = r"""(?:'[^']*'|"(?:\\"|[^"])*"|[^\s'",.])+"""
    offers = re.findall(rf"[Pp]ass ((?:--[a-z-]+ {value} ?)+)", refusal)
    return [shlex.split(offer) for offer in offers]


def sales(headings, *lines):
    return f"date,sku,qty,{headings}\n" + "".join(f"2024-03-14,{line}\n" for line in lines)


@pytest.mark.parametrize(
    ("kind", "text", "units"),
    [
        ("sales", sales("Outcome", "N,3,Delivered", "R,4,Cancelled"), 3),
        ("sales", sales("Beleg", "N,5,Rechnung", "N,2,Gutschrift"), 3),
        ("sales", sales("Test,Cancelled At", "N,3,false,N/A", "R,4,true,N/A", "R,8,false,2024-03-15"), 3),
        ("sales", sales("Quantity Refund", "N,3,0", "N,2,0", "R,4,1"), 8),
        ("sales", sales("Type", "N,3,Sale of goods", "N,1,Refund"), 2),
        ("sales", "date,sku,price,Returned\n2024-03-14,N,20,no\n2024-03-14,R,25,yes\n", 1),
        ("sales", sales("Colour,State,Notes", "N,3,Test pattern,OK,gift", "R,1,Red,TX,do not cancel this one please"), 4),
        ("stock", "sku,stock,Condition\nN,10,Good\nR,6,Damaged\n", 10),
        ("stock", "sku,On hand,Reserved\nN,10,4\n", 6),
        ("stock", "sku,Available,Reserved\nN,10,4\n", 10),
        ("stock", "sku,Stock [A],Stock [B],Low stock [A]\nN,10,4,99\n", 14),
    ],
)  # fmt: skip
def test_a_column_whose_meaning_is_plain_is_used(tmp_path, kind, text, units):
    assert units_in(dry_run(tmp_path, kind, text)) == units


@pytest.mark.parametrize(
    ("kind", "text", "choices"),
    [
        ("sales", sales("Flag", "N,3,Gift", "R,4,Cancelled"), [3, 7]),
        ("sales", sales("Pack size,price", "N,3,6,12", "R,1,1,5"), [19, 4]),
        ("sales", sales("UOM", "N,2,Box of 6", "N,3,Each"), [15, 5]),
        ("sales", sales("Damaged units", "N,5,2", "R,1,0"), [4, 6]),
        ("sales", sales("Status", "N,3,Paid", "R,4,Layaway"), [7, 3, 7]),
        ("sales", sales("Returned", "N,3,1", "R,4,0"), [6, 4]),
        ("stock", "sku,Quantity,Reserved\nN,10,4\n", [6, 10]),
        ("stock", "sku,Stock,Remark\nN,10,top shelf\nR,6,scrap\n", [10, 16]),
    ],
)
def test_any_other_is_refused_with_each_total_and_its_flag(tmp_path, kind, text, choices):
    refusal = dry_run(tmp_path, kind, text, status=2)
    totals = [units_in(dry_run(tmp_path, kind, text, *flags)) for flags in offered_flags(refusal)]
    assert totals == choices
    assert "Returned" in text or all(re.search(rf"\b{units}\b", refusal) for units in choices)


@pytest.mark.parametrize(
    ("text", "cause", "revenue"),
    [
        (sales("Price (cents)", "N,2,1999"), "in cents", "39.98"),
        (sales("price_cents", "N,2,1999"), "in cents", "39.98"),
        (sales("Price,List price", "N,2,1999,24.99"), "in cents", "39.98"),
        (sales("Price,Line total", "N,2,19.99,3998"), "in cents", "39.98"),
        (sales("Line total,Refund amount", "N,2,40.50,10.00"), "paid back", "30.50"),
        (sales("price,Kept", "N,2,20,40", "N,2,20,30"), "what was paid", "70.00"),
    ],
)
def test_misleading_money_is_refused_with_a_flag_that_reads_it(tmp_path, text, cause, revenue):
    refusal = dry_run(tmp_path, "sales", text, status=2)
    assert cause in refusal
    assert revenue in dry_run(tmp_path, "sales", text, *offered_flags(refusal)[0])


@pytest.mark.parametrize(
    "text",
    [
        sales("Sales (cumulative),price", "N,1,10,10", "N,1,20,10"),
        sales("price,Vendor Payout", "N,1,10,8", "N,1,10,10"),
    ],
)
def test_other_money_never_becomes_the_revenue(tmp_path, text):
    assert re.search(r"Revenue +20.00", dry_run(tmp_path, "sales", text))


def test_a_running_total_is_refused_by_its_arithmetic(tmp_path):
    text = sales("Revenue", "N,1,10", "R,2,60", "N,3,90", "R,1,115", "N,2,135")
    assert "running total" in dry_run(tmp_path, "sales", text, status=2)


def test_a_dry_run_gives_units_by_value_but_nothing_personal(tmp_path):
    text = sales("Region,Served,Contact,Kunde", "N,3,North,Jane Doe,a@example.com,Meier", "R,1,South,Jo Roe,b@example.com,Kurz")  # fmt: skip
    said = dry_run(tmp_path, "sales", text)
    assert re.search("Units by Region +North 3, South 1", said)
    assert not re.search("Jane|example|Meier", said)


def test_suggestions_never_name_an_empty_zero_or_row_number_column(tmp_path):
    text = "Zeile,sku,Leer,Null,Vorhanden\n1,A,,0,7\n2,B,,0,3\n3,C,,0,12\n"
    refusal = dry_run(tmp_path, "stock", text, status=2)
    assert re.findall(r"--map 'on_hand=(\w+)'", refusal) == ["Vorhanden"]


def test_a_name_serves_as_the_sku(tmp_path):
    said = dry_run(tmp_path, "sales", "Fecha,Producto,Cantidad\n2024-03-14,Camisa azul,3\n")
    assert "sku: 'Producto'" in said


@pytest.mark.parametrize(
    ("text", "where", "units"),
    [
        (sales("Till", "N,1,9", "N,2,", "N,4,3"), "Till <> 9", 6),
        (sales("Order,Notes", "N,1,A,test", "R,2,A,", "N,4,B,gift"), "Notes <> 'test'", 6),
        ("date,sku,qty\n01/03/2024,N,1\n14/03/2024,R,2\n", "sku = 'N'", 1),
    ],
)
def test_where_leaves_out_only_the_rows_that_it_names(tmp_path, text, where, units):
    assert units_in(dry_run(tmp_path, "sales", text, "--where", where)) == units


@pytest.mark.parametrize(
    ("where", "advice"),
    [("sku <> 1001", "single quotation marks"), ("CAST(Shop || 'x' AS INT) = 1", "'Shop'")],
)
def test_faulty_sql_is_explained_by_the_files_own_headings(tmp_path, where, advice):
    text = sales("Shop", "1001,1,North", "A-2,2,South")
    assert advice in dry_run(tmp_path, "sales", text, "--where", where, status=2)


def test_an_orders_total_with_shipping_is_not_summed_on_each_line(tmp_path):
    text = sales("Order,Price,Net amount", "N,1,A,20,54.95", "R,1,A,30,54.95", "N,2,B,20,44.95")
    assert re.search(r"Revenue +90.00", dry_run(tmp_path, "sales", text))


def test_a_total_that_repeats_through_every_order_is_refused(tmp_path):
    lines = [f"{sku},1,{order},{40 + order}.50" for order in range(5) for sku in "NR"]
    assert "order's total" in dry_run(tmp_path, "sales", sales("Order,Revenue", *lines), status=2)


@pytest.mark.parametrize(
    ("text", "word"),
    [
        (sales("statusName", "N,3,Zrobione", "R,4,Wycofane"), "Wycofane"),
        (sales("Billing Type", "N,3,F2", "R,1,RE"), "F2"),
    ],
)
def test_an_unknown_word_under_a_heading_of_statuses_is_refused(tmp_path, text, word):
    assert word in dry_run(tmp_path, "sales", text, status=2)


@pytest.mark.parametrize(
    ("text", "units"),
    [
        (sales("Belegart", "N,3,RE", "N,1,GS"), 2),
        (sales("Sale Type", "N,3,Cash", "N,1,Credit"), 4),
        (sales("Payment method", "N,3,Card", "N,1,Credit note"), 4),
    ],
)
def test_a_way_to_pay_is_no_return_but_a_credit_note_is(tmp_path, text, units):
    assert units_in(dry_run(tmp_path, "sales", text)) == units


def test_money_that_was_paid_back_is_not_offered_as_units(tmp_path):
    text = sales("Line total,Refund", "N,2,40,20", "R,1,30,0")
    assert "refunded_quantity" not in dry_run(tmp_path, "sales", text, status=2)


@pytest.mark.parametrize("heading", ["ship-postal-code", "Last 4", "Kundennr", "Ref"])
def test_a_dry_run_shows_no_postcode_card_or_customer_number(tmp_path, heading):
    text = f"date,sku,qty,{heading}\n2024-03-14,N,3,4242\n2024-03-14,R,1,1881\n"
    assert "4242" not in dry_run(tmp_path, "sales", text)


@pytest.mark.parametrize(
    ("kind", "text", "sku"),
    [
        ("stock", "Product,Colour,Stock\nTee,Red,1\nTee,Blue,2\n", "Product, Colour"),
        ("stock", "Item,Colour,Stock\nA1,Red,1\nA2,Blue,2\n", "'Item'"),
        ("sales", "Date,Item,Material\n2024-03-14,10,M-1\n2024-03-15,10,M-2\n", "'Material'"),
        ("sales", "Date,SKU ID,Seller SKU\n2024-03-14,1729,M-1\n", "'Seller SKU'"),
    ],
)
def test_the_sku_is_what_tells_products_apart(tmp_path, kind, text, sku):
    assert re.search(f"sku: [^:]*{sku}", dry_run(tmp_path, kind, text))


@pytest.mark.parametrize("heading", ["% off", "% Dto.", "Rabat %", "Ale-%"])
def test_a_percentage_off_is_known_in_several_languages(tmp_path, heading):
    said = dry_run(tmp_path, "sales", sales(f"price,{heading}", "N,2,20,25"))
    assert re.search(r"Revenue +30.00", said)


def test_available_stock_is_preferred_in_any_language(tmp_path):
    text = "Artikelnummer,Lagerbestand,In Aufträgen,Verfügbar\nN,10,4,6\n"
    assert units_in(dry_run(tmp_path, "stock", text)) == 6


def test_columns_may_clearly_differ_in_their_decimal_marks(tmp_path):
    text = sales("price", 'N,3.0,"0,90 €"', 'R,1.0,"1,20 €"')
    assert re.search(r"Revenue +3.90", dry_run(tmp_path, "sales", text))
    doubtful = sales("price,Line total", 'N,3.0,"0,90",1.200')
    assert "decimals or thousands" in dry_run(tmp_path, "sales", doubtful, status=2)


@pytest.mark.parametrize("heading", ["Order Reference/Date", "Data de emissão", "Data ordine"])
def test_a_date_is_known_among_any_of_its_usual_words(tmp_path, heading):
    assert units_in(dry_run(tmp_path, "sales", f"{heading},sku,qty\n2024-03-14,N,3\n")) == 3
