"""Tests of parsing the ids, amounts and dates in a sales file."""

import datetime as dt

import polars as pl
import pytest

from dyelot import InputError, Settings
from dyelot.io.readers.amounts import try_parse_amounts
from dyelot.io.readers.dates import parse_date_headings
from dyelot.io.readers.fields import Fields
from dyelot.io.readers.read import open_table
from dyelot.io.readings.checks import mark_fractions
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.rows import read_rows
from dyelot.pipeline.loads.readings import feed_readings

FIELDS = Fields(
    {
        "date": "date week month",
        "sku": "sku",
        "order_id": "orderid",
        "quantity": "quantity qty",
        "price": "price",
        "revenue": "revenue",
        "discount": "discount",
    },
    {},
)


def read(path, *fields, timezone=None, **sales):
    """Read a sales file, and return a tuple of `fields` per row, or one field's plain values."""
    readings = feed_readings("sales", Settings().override(sales=sales).sales)
    with open_table(str(path), FIELDS.score) as table:
        file = FeedFile(
            table, readings, None, score_header=FIELDS.score, skip_bad=0, timezone=timezone
        )
        file.sources = {field: (table.header[at],) for field, at in FIELDS.locate(table).items()}
        read_rows(file)
        if file.has("quantity"):
            mark_fractions(file, "quantity")
        if "date" in fields:
            file.rows = file.cells.parse_dates(file.rows, "date", file.column("date"))
        file.settle_bad_lines()
    symbols = pl.coalesce(pl.col("^symbol of .*$"), None).cast(pl.String)
    cells = file.rows.with_columns(pl.col("^date$").cast(pl.String), currency=symbols)
    return cells.select(fields).rows() if len(fields) > 1 else cells[fields[0]].to_list()


@pytest.fixture
def column(tmp_path):
    """A function that writes texts under a heading in a CSV file, and returns them parsed."""

    def read_column(heading, *texts, **options):
        pl.DataFrame({heading: texts, "note": "x"}).write_csv(tmp_path / "a.csv")
        field = "date" if heading in ("Week", "Month") else heading
        return read(tmp_path / "a.csv", field, **options)

    return read_column


def test_ids_saved_as_floats_lose_their_point(column):
    assert column("sku", "1001.0", "TEE", "20.0") == ["1001", "TEE", "20"]
    assert column("sku", "2.0", "90.750", "1.10") == ["2", "90.750", "1.10"]


@pytest.mark.parametrize("field", ["sku", "order_id"])
@pytest.mark.parametrize("text", ["2.00412E+12", "2,00412E+12", "2E+12"])
def test_rounded_ids_are_refused(column, field, text):
    with pytest.raises(InputError, match=r"line 3.*rounded"):
        column(field, "A+12", text)


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["'-2", "3"], [-2, 3]),
        (["3.0000", "-1.0000"], [3, -1]),
        (["60.00", "20.00 CR", "5.00 DR"], [60, -20, 5]),
        (["60.00 Cr", "20.00 Dr"], [60, -20]),
        (["60,00DR", "20,00CR"], [60, -20]),
        (["5"] * 2000 + ["1.200", "2,00"], [5] * 2000 + [1200, 2]),
        (["5"] * 2000 + ["1.000", "2.00"], [5] * 2000 + [1, 2]),
    ],
)
def test_amount_formats_are_parsed(column, texts, values):
    assert column("revenue", *texts) == column("quantity", *texts) == values
    assert try_parse_amounts(pl.Series([*texts, None])).to_list() == [*values, None]


@pytest.mark.parametrize(
    "text",
    ["1 299,50 руб.", "Rp 1.299,50", "Rs. 1,299.50", "RM1,299.50", "AU $1,299.50"],  # noqa: RUF001
)
def test_a_currency_may_be_written_in_letters(column, text):
    assert column("price", text) == [1299.5]


def test_ambiguous_or_invalid_amounts_are_refused(column):
    with pytest.raises(InputError, match=r"line 2002.*--decimal"):
        column("price", *["5"] * 2000, "1.200")
    with pytest.raises(InputError, match="'20%' is not a number of units"):
        column("quantity", "0", "20%")
    with pytest.raises(InputError, match="not a whole number"):
        column("quantity", "1.5")
    assert try_parse_amounts(pl.Series(["1", "one"])) is None


@pytest.mark.parametrize("decimal", [None, ".", ","])
def test_typed_numbers_ignore_the_decimal_setting(tmp_path, decimal):
    frame = pl.DataFrame({"sku": [8712345678901.0, 999999999999999.0], "price": [12.345, -1.125]})
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_excel(tmp_path / "a.xlsx")
    frame.write_json(tmp_path / "a.json")
    frame.write_ndjson(tmp_path / "a.jsonl")
    for path in tmp_path.glob("a.*"):
        parsed = read(path, "sku", "price", decimal=decimal)
        assert parsed == [("8712345678901", 12.345), ("999999999999999", -1.125)]


@pytest.mark.parametrize(
    ("heading", "texts", "day"),
    [
        ("date", ["2024-W05", "2024-W5", "2024W05", "W05 2024", "KW 5 2024"], "2024-01-29"),
        ("date", ["2025-W01", "Week 1, 2025"], "2024-12-30"),
        ("Week", ["202405", "20245", "2024-05", "5/2024", "29/01/2024"], "2024-01-29"),
        ("Month", ["202403", "20243", "2024-03", "03/2024"], "2024-03-01"),
        ("date", ["2024-03", "Mar 2024", "March-24", "März 2024", "2024M03"], "2024-03-01"),
        ("date", ["Mar-14-24", "14. März 2024", "14 de marzo de 2024", "14 mrt 24"], "2024-03-14"),
        ("date", ["14/mar/2024 10.15.30 UTC", "14.3.2024 9.05.00", "14.03.24"], "2024-03-14"),
        ("date", ["1er juillet 2024", "1 juil. 2024", "1 luglio 2024"], "2024-07-01"),
        ("date", ["Mar 14, 2024 11:00:00 PM PDT", "14.03.2024 23:00 CST"], "2024-03-14"),
    ],
)
def test_days_weeks_and_months_are_parsed(column, heading, texts, day):
    assert column(heading, *texts) == [day] * len(texts)


@pytest.mark.parametrize(
    "texts", [["20245"], ["202405"], ["2024-W53"], ["Mar-14", "Mar-15"], ["1 jui 2024"]]
)
def test_ambiguous_periods_are_refused(column, texts):
    with pytest.raises(InputError, match="is not a date"):
        column("date", *texts)


def test_times_with_zone_abbreviations_are_converted(column):
    texts = "Mar 14, 2024 4:30:00 PM PDT", "2024-03-14 15:30:00 PDT", "2024-03-15 00:30:00 EET"
    parsed = column("date", *texts, timezone="Europe/Amsterdam")
    assert parsed == ["2024-03-15", "2024-03-14", "2024-03-14"]
    assert column("date", "2024-01-14 23:30 CST", timezone="America/Chicago") == ["2024-01-14"]
    with pytest.raises(InputError, match=r"line 2.*time zone.*CST.*Europe/Amsterdam"):
        column("date", "2024-01-14 23:30 CST", timezone="Europe/Amsterdam")


def test_date_headings_are_parsed():
    parsed = parse_date_headings(["SKU", "", "30012", "2024-W05", "Mar 2024"], None)
    assert parsed == [None, None, None, dt.date(2024, 1, 29), dt.date(2024, 3, 1)]
    assert parse_date_headings(["03/04/2024"], "dmy") == [dt.date(2024, 4, 3)]
    with pytest.raises(InputError, match="--date-order"):
        parse_date_headings(["SKU", "03/04/2024"], None)
