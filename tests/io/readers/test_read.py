"""Tests of opening tables in each format, mapping their columns and parsing their dates."""

import datetime as dt
import gzip

import polars as pl
import pytest

from dyelot import InputError
from dyelot.io.readers.dates import parse_dates
from dyelot.io.readers.fields import Fields, refuse_extra_cells, select_fields
from dyelot.io.readers.read import open_table

FIELDS = Fields({"id": "itemid id", "title": "title"}, {})
EXPECTED = [("0017", '5" heel, café'), ("90.750", "b")]
STANDARD_CSV = 'item_id,title\n0017,"5"" heel, café"\n90.750,b\n'


def read(path, fields=FIELDS, **options):
    """Return the id and title of each row in a file."""
    with open_table(str(path), fields.score, **options) as table:
        rows = select_fields(table, fields.locate(table)).collect()
        refuse_extra_cells(table, rows)
        return rows.select("id", "title").rows()


@pytest.mark.parametrize(
    "text",
    [
        STANDARD_CSV,
        "\ufeff" + STANDARD_CSV.replace("\n", "\r\n"),
        STANDARD_CSV.replace("\n", "\r"),
        "Spring range, 2024\n\n" + STANDARD_CSV + "\n,\n",
        'sep=;\nItem ID;TITLE\n0017;5" heel, café\n;\n90.750;b',
        '"item_id"\t"title"\n0017\t5" heel, café\n90.750\tb\n',
        'item_id, title\n0017, "5"" heel, café"\n 90.750 , b ,\n',
        'title|x|itemId\n5" heel, café||0017\ntitle|x|itemId\nb|"1\n2"|90.750\n',
    ],
)
@pytest.mark.parametrize("name", ["a [1].CSV", "a.tsv.gz"])
def test_variants_of_delimited_text_give_the_same_rows(tmp_path, text, name):
    (tmp_path / name).write_bytes(gzip.compress(text.encode()) if "gz" in name else text.encode())
    assert read(tmp_path / name) == EXPECTED


def test_parquet_json_and_excel_keep_ids_intact(tmp_path):
    frame = pl.DataFrame(EXPECTED, ["item_id", "title"], orient="row")
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_ndjson(tmp_path / "a.jsonl")
    frame.write_excel(tmp_path / "a.xlsx", position="B3")
    for name in ("a.parquet", "a.jsonl", "a.xlsx"):
        assert read(tmp_path / name) == EXPECTED
    numbers = pl.DataFrame({"id": [8712345678901.0, None], "title": ["a", "b"]})
    numbers.write_parquet(tmp_path / "a.parquet")
    numbers.write_excel(tmp_path / "a.xlsx")
    for name in ("a.parquet", "a.xlsx"):
        assert read(tmp_path / name) == [("8712345678901", "a"), (None, "b")]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(tmp_path, encoding):
    (tmp_path / "a.csv").write_text(STANDARD_CSV, encoding=encoding)
    with pytest.raises(InputError, match="--encoding"):
        read(tmp_path / "a.csv")
    assert read(tmp_path / "a.csv", encoding=encoding) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b'Title\nid,title\n1,"a\nb"\n\n2,b,c\n', "line 6: .*more cells.*header.* 2"),
        ("a.csv", b'id,title\n1,a\n2,"b\n3,c\n', "line 3: a quotation mark"),
        ("a.csv", b"id,title,Title\n1,a,b\n", "two columns"),
        ("a.csv.gz", gzip.compress(STANDARD_CSV.encode())[:-9], "cut short"),
        ("a.jsonl", b'{"id": 1}\n\n{"id": \n', "line 3: .*not a JSON object"),
        ("a.xlsx", b"id,title", "not a readable workbook"),
        ("a.parquet", b"id,title\n" * 9, "cannot be read"),
        ("a.pdf", b"%PDF", "must be one of"),
    ],
)
def test_the_error_for_a_broken_file_says_what_is_wrong(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


def test_mapped_columns_are_used_and_typos_get_a_suggestion(tmp_path):
    (tmp_path / "a.csv").write_text("id,Artikel,title\n1,2,x\n")
    assert read(tmp_path / "a.csv", Fields(FIELDS.usual_names, {"id": "artikel"})) == [("2", "x")]
    with pytest.raises(InputError, match="Did you mean 'Artikel'"):
        read(tmp_path / "a.csv", Fields(FIELDS.usual_names, {"id": "Artikle"}))
    with pytest.raises(InputError, match="Did you mean 'title'"):
        Fields(FIELDS.usual_names, {"titel": "x"})


def parse_date_column(tmp_path, *texts, **options):
    """Write texts as a column of a CSV file, and return the date that each is parsed as."""
    pl.DataFrame({"title": texts, "id": "x"}).write_csv(tmp_path / "d.csv")
    with open_table(str(tmp_path / "d.csv"), FIELDS.score) as table:
        parsed = parse_dates(table, table.rows.select("row", text="c0").collect(), 0, **options)
    return [dict(parsed.rows())[text] for text in texts]


@pytest.mark.parametrize(
    "text",
    [
        *("2024-03-15", "2024/3/15", "20240315", "15.03.2024", "3/15/24", "15-Mar-24", "45366"),
        *("March 15, 2024", "Friday, 15 March 2024", "15th Mar 2024", "2024-03-15T23:59:59.123"),
        *("3/15/2024 8:26 PM", "2024-03-15 00:00:00", "Fri, 15 Mar 2024 10:00:00 GMT"),
    ],
)
def test_date_formats_are_parsed(tmp_path, text):
    assert parse_date_column(tmp_path, text) == [dt.date(2024, 3, 15)]


def test_day_or_month_first_is_decided_by_the_whole_column(tmp_path):
    assert parse_date_column(tmp_path, "03/04/2024", "13/04/2024")[0] == dt.date(2024, 4, 3)
    assert parse_date_column(tmp_path, "03/04/2024", "04/13/2024")[0] == dt.date(2024, 3, 4)
    assert parse_date_column(tmp_path, "03/04/2024", order="mdy") == [dt.date(2024, 3, 4)]
    with pytest.raises(InputError, match=r"line 2, column 'title'.*date_order"):
        parse_date_column(tmp_path, "03/04/2024")
    with pytest.raises(InputError, match=r"line 3.*not a date"):
        parse_date_column(tmp_path, "13/04/2024", "04/13/2024")
    with pytest.raises(InputError, match=r"line 3.*'2024-02-30' is not a date"):
        parse_date_column(tmp_path, "2024-02-03", "2024-02-30")


def test_times_with_offsets_are_converted_to_the_shops_time_zone(tmp_path):
    texts = "2024-05-31T23:30:00Z", "2024-05-31 19:30:00 -0400", "2024-05-31 23:30"
    parsed = parse_date_column(tmp_path, *texts, timezone="Europe/Amsterdam")
    assert parsed == [dt.date(2024, 6, 1), dt.date(2024, 6, 1), dt.date(2024, 5, 31)]
