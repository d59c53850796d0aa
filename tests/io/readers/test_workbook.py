"""Tests of reading XLSX and ODS workbooks: several sheets, merged cells and typed cells."""

import datetime as dt
import zipfile

import pytest
import xlsxwriter

from dyelot import InputError
from dyelot.io.readers.fields import Fields
from dyelot.io.readers.read import open_table
from tests.io.readers.test_cells import FIELDS, read
from tests.sources import sales_of

HEADER = ["Date", "SKU", "Quantity"]
MARCH = [["2024-03-14", "A", 1], ["2024-03-15", "B", 2], ["2024-03-16", "A", 4]]
APRIL = [["2024-04-14", "A", 8], ["2024-04-15", "B", 16]]
MONTHS = {"March": [HEADER, *MARCH], "April": [HEADER, *APRIL]}


@pytest.fixture
def book(tmp_path):
    """A function that writes an XLSX file from a dict of rows by sheet title, and gives its path.

    On every sheet, the rows start at `at`, the ranges in `merges` are merged, and each of `cells`
    gets an "x". A sheet called Hidden is hidden.
    """

    def write(sheets, merges=(), at=(0, 0), cells=()):
        path = tmp_path / "a.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as workbook:
            for title, rows in sheets.items():
                sheet = workbook.add_worksheet(title)
                for merge in merges:
                    sheet.merge_range(merge, "")
                for number, row in enumerate(rows):
                    sheet.write_row(at[0] + number, at[1], row)
                for cell in cells:
                    sheet.write(cell, "x")
                if title == "Hidden":
                    sheet.hide()
        return path

    return write


def test_sheets_are_matched_by_heading(book):
    april = [["Sales"], ["Note", "Qty", "sku", "Date"], ["x", 8, "A", "2024-04-14"]]
    prices = [["SKU", "Quantity", "Price", "Discount"], ["A", 99, 5, 0]]
    path = book({"Prices": prices, **MONTHS, "April": april, "Hidden": [HEADER, *APRIL]})
    assert read(path, "sku", "quantity")[-2:] == [("A", 4), ("A", 8)]
    with open_table(str(path), FIELDS.score) as table:
        assert table.describe_row(3) == "sheet 'April', row 3"
        assert "'March', 'April'" in table.notes[0]
        assert "'Prices' was not read" in table.notes[1]


@pytest.mark.parametrize(
    "other",
    [
        {"Year": [HEADER, *sorted(MARCH + APRIL, key=lambda row: row[1])]},
        {"Sheet3": [HEADER, *MARCH]},
        {"April (2)": [HEADER, *APRIL]},
        {"Sheet3": [["SKU", "Quantity"], ["A", 13], ["B", 18]]},
        {"Sheet3": [HEADER, ["2024-04-30", "A", 13], ["2024-04-30", "B", 18], ["Total", "", 31]]},
        {"Summary": [HEADER, ["2024-04-30", "any", 31]]},
    ],
)
def test_a_duplicate_or_summary_sheet_is_not_counted(book, other):
    assert sum(read(book(other | MONTHS), "quantity")) == 31
    assert sum(read(book(MONTHS | other), "quantity")) == 31


def test_sheets_that_share_one_row_are_both_read(book):
    path = book({"Web": [HEADER, *MARCH], "Shop": [HEADER, MARCH[0], *APRIL]})
    assert sum(read(path, "quantity")) == 32


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"Year": [HEADER, *MARCH, APRIL[0]]}, "'April'.*'Year'.*twice"),
        ({"Summary": [HEADER, ["2024-04-30", "A", 30]]}, "'Summary'.*totals.*twice"),
        (
            {"May": [["Date", "Thing", "Quantity"], ["2024-05-01", "A", 1]]},
            "'May'.*heading 'Thing'.*'SKU'",
        ),
        ({"Returns": [HEADER, ["2024-04-30", "A", 1]]}, "would count as sales"),
    ],
)
def test_ambiguous_sheets_are_refused(book, other, message):
    with pytest.raises(InputError, match=message):
        sales_of(book(MONTHS | other))


def test_merged_cells_are_filled_down_without_doubling_amounts(book):
    day = "2024-03-14"
    rows = [
        ["SKU", "Price", "Line discount", "Qty", "Date"],
        ["A", 1.125, 1, 1, day],
        [None, None, None, 2, day],
        [None, "2,50", 0, 3, day],
    ]
    lines = sales_of(book({"S": rows}, ["B4:B5", "C4:C5", "D4:D5"], at=(2, 1))).lines
    parsed = lines.select("sku", "price", "discount").rows()
    assert parsed == [("A", 1.125, 1), ("A", 1.125, None), (None, 2.5, 0)]
    rows = [["Revenue", "SKU", "Date"], [9, "A", day], [None, "B", day]]
    with pytest.raises(InputError, match=r"row 3.*merged"):
        sales_of(book({"S": rows}, ["A2:A3"]))


def test_a_column_may_mix_typed_cells_and_text(book):
    rows = [["Date", "Price"], [dt.date(2024, 3, 4), 12.345], ["05/03/2024", "1.234"]]
    parsed = read(book({"S": rows}), "date", "price", decimal=",", date_order="dmy")
    assert parsed == [("2024-03-04", 12.345), ("2024-03-05", 1234)]
    with pytest.raises(InputError, match=r"'1\.234'.*--decimal"):
        read(book({"S": rows}), "price")


def test_date_cells_with_swapped_day_and_month_are_repaired(book):
    def dates(*cells):
        return read(book({"S": [["Date"], *([cell] for cell in cells)]}), "date")

    expected = ["2024-03-04", "2024-03-09", "2024-03-13"]
    assert dates(dt.date(2024, 4, 3), dt.date(2024, 9, 3), "13/03/2024") == expected
    assert dates(dt.date(2024, 3, 4), dt.date(2024, 3, 9), "13/03/2024") == expected
    with pytest.raises(InputError, match="day and month swapped"):
        dates(dt.date(2024, 2, 1), "15/01/2024", "15/12/2024")


@pytest.mark.parametrize("cell", ["XFD1048576", "Z1000000"])
def test_a_stray_far_cell_is_refused(book, cell):
    with pytest.raises(InputError, match="stray cell"):
        read(book(MONTHS, cells=[cell]), "sku")


def test_long_ids_are_kept_unless_rounded(book):
    long = "576461413038785752"
    assert read(book({"S": [["SKU"], [long], [2**53 - 1]]}), "sku") == [long, str(2**53 - 1)]
    with pytest.raises(InputError, match="rounded"):
        read(book({"S": [["SKU"], [int(long)]]}), "sku")


def write_ods(path, *rows):
    """Write a minimal ODS file whose one sheet has these XML rows, and return its path."""
    namespaces = (
        f'xmlns:{namespace}="urn:oasis:names:tc:opendocument:xmlns:{namespace}:1.0"'
        for namespace in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest/>")
        file.writestr(
            "content.xml",
            f"<office:document-content {' '.join(namespaces)}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{"".join(rows)}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def test_merged_and_stray_cells_are_found_in_ods(tmp_path):
    def row(*cells, attributes=""):
        return f"<table:table-row {attributes}>{''.join(cells)}</table:table-row>"

    def cell(text, attributes=""):
        start = f'<table:table-cell office:value-type="string" {attributes}>'
        return f"{start}<text:p>{text}</text:p></table:table-cell>"

    gap = '<table:table-cell table:number-columns-repeated="1000"/>'
    rows = (
        row(cell("SKU"), cell("Qty")),
        row(cell("A", 'table:number-rows-spanned="2"'), cell(1)),
        row("<table:covered-table-cell/>", cell(2)),
        row(gap, attributes='table:number-rows-repeated="1000000"'),
    )
    assert read(write_ods(tmp_path / "a.ods", *rows), "sku", "quantity") == [("A", 1), ("A", 2)]
    with pytest.raises(InputError, match="stray cell"):
        read(write_ods(tmp_path / "a.ods", *rows, row(gap, cell("x"))), "sku")


def test_a_sheet_without_a_mapped_column_is_not_read(book):
    sales = [["When", "SKU", "Qty", "Price"], ["2024-03-14", "A", 1, 5]]
    path = book({"Sales": sales, "Products": [["SKU", "Price"], ["B", 6]]})
    with open_table(str(path), Fields(FIELDS.usual_names, {"date": "When"}).score) as table:
        assert table.rows.collect().height == 1


@pytest.mark.parametrize("rows", [APRIL, APRIL[:1]])
def test_a_continuation_sheet_without_a_header_is_refused(book, rows):
    with pytest.raises(InputError, match="no header"):
        read(book({"March": [HEADER, *MARCH], "April": rows}))


def test_a_web_page_saved_as_a_workbook_is_named_as_such(tmp_path):
    (tmp_path / "a.xls").write_text("\n<html><table><tr><td>SKU</td></tr></table></html>")
    with pytest.raises(InputError, match=r"HTML or XML.*save it as XLSX"):
        read(tmp_path / "a.xls", "sku")
