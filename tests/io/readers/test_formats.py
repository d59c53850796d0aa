"""Tests of unusual delimited text, JSON and XML, and of the size limits."""

import gzip
import json

import polars as pl
import pytest

from dyelot import InputError
from dyelot.io.readers import limits
from dyelot.io.readers.read import open_table
from tests.io.readers.test_cells import FIELDS, read
from tests.running import write

ORDERS = [
    {
        "id": 7,
        "price": 99,
        "customer": {"country": "NL"},
        "tax_lines": [{"rate": 1}, {"rate": 2}],
        "line_items": [{"id": 1, "sku": "A", "price": 1.125}, {"sku": "B", "price": "2,50"}],
    },
    {"id": 8, "line_items": []},
]


def read_cells(path, score=FIELDS.score):
    """Return a file's header followed by its rows, each as a tuple of texts."""
    with open_table(str(path), score) as table:
        rows = table.rows.select(table.text(i) for i in range(len(table.header))).collect()
        return [tuple(table.header), *rows.rows()]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (r'"7\" inseam"', '7" inseam'),
        (r'"a ""b"", 7\", c\d"', r'a "b", 7", c\d'),
        (r'"7\""', '7"'),
        (r'"C:\"', "C:\\"),
    ],
)
def test_backslash_escaped_quotes_are_detected(tmp_path, cell, text):
    path = write(tmp_path / "a.csv", f'title,sku\n{cell},"A"\nplain,"B"\n')
    assert read_cells(path)[1:] == [(text, "A"), ("plain", "B")]


@pytest.mark.parametrize(
    "text", ["380,5\t9,5\n381,5\t9,6\n", "380,5 9,5\n381,5 9,6\n", "At: 1; 2; 3\n1\t2\n3\t4\n"]
)
def test_lines_of_numbers_decide_the_separator(tmp_path, text):
    assert [len(row) for row in read_cells(write(tmp_path / "a.txt", text), lambda _: 0)] == [2, 2]


@pytest.mark.parametrize("footer", ["\n2,records,\nshop", "Seller ID : shop", "Total,3"])
def test_a_footer_is_not_taken_for_truncation(tmp_path, footer):
    path = write(tmp_path / "a.csv", f"date,sku,qty,price\n2024-01-01,A,3,1\n{footer}")
    assert read_cells(path)[-1][0] == footer.split("\n")[-1].split(",")[0]


def test_a_missing_final_line_break_and_a_truncated_line_are_detected(tmp_path):
    for text, abrupt in (("sku\nA\n", False), ("sku\nA", True), ("sku", False)):
        with open_table(str(write(tmp_path / "a.csv", text)), FIELDS.score) as table:
            assert table.ends_abruptly == abrupt
    with pytest.raises(InputError, match="cut short"):
        read_cells(write(tmp_path / "a.csv", "date,sku,qty\n2024-01-01,A,3\n2024-01-01,B"))


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(ORDERS),
        json.dumps({"count": 2, "links": [{"rel": "next"}], "data": {"orders": ORDERS}}, indent=1),
        json.dumps(ORDERS[0]),
        "\n".join(map(json.dumps, ORDERS)),
    ],
)
def test_json_gives_a_row_for_each_nested_line(tmp_path, text):
    path = write(tmp_path / "a.json", text)
    assert read(path, "order_id", "sku", "price") == [("7", "A", 1.125), ("7", "B", 2.5)]
    first = dict(zip(*read_cells(path)[:2], strict=True))
    assert (first["customer.country"], first["tax_lines.rate"]) == ("NL", "1|2")


def test_json_ids_keep_every_digit(tmp_path):
    path = write(tmp_path / "a.json", '[{"sku": 12345678901234567891}, {"sku": 8.712345678901E12}]')
    assert read(path, "sku") == ["12345678901234567891", "8712345678901"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"sales": [{"sku": 1}], "returns": [{"sku": 1}]}', "under both"),
        ('[{"sku": 1},\n{"sku"', "line 2: not valid JSON"),
        ("[1, 2]", "not an array of objects"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_invalid_or_ambiguous_json_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_cells(write(tmp_path / "a.json", text))


@pytest.mark.parametrize("ids", ["<id>x</id><g:id>R</g:id>", "<g:id>R</g:id><id>x</id>"])
def test_a_namespaced_xml_tag_is_preferred_to_a_bare_one(tmp_path, ids):
    text = f'<feed xmlns:g="g"><entry>{ids}<g:a>1</g:a><g:a>2</g:a></entry></feed>'
    assert read_cells(write(tmp_path / "a.xml", text)) == [("id", "a"), ("R", "1|2")]


@pytest.mark.parametrize(
    ("limit", "name"),
    [
        *((limit, "a.csv.gz") for limit in ("MAX_UNPACKED_BYTES", "MAX_UNPACKED_LINES")),
        *((limit, "a.csv.gz") for limit in ("MAX_LINE_BYTES", "MAX_COLUMNS")),
        *(
            (limit, "a.xlsx")
            for limit in ("MAX_WORKBOOK_BYTES", "MAX_WORKBOOK_CELLS", "MAX_REPEATED_TEXT_BYTES")
        ),
        *((limit, "a.json") for limit in ("MAX_DOCUMENT_BYTES", "MAX_DOCUMENT_VALUES")),
        *((limit, "a.jsonl") for limit in ("MAX_LINE_BYTES", "MAX_FIELDS", "MAX_RECORD_CELLS")),
    ],
)
def test_each_size_limit_is_enforced(tmp_path, monkeypatch, limit, name):
    frame = pl.DataFrame({"sku": ["A", "B"], "a": 1, "b": 2})
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(frame.write_csv().encode()))
    frame.write_excel(tmp_path / "a.xlsx")
    frame.write_json(tmp_path / "a.json")
    frame.write_ndjson(tmp_path / "a.jsonl")
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match="which is the limit"):
        read_cells(tmp_path / name)


def test_records_that_share_no_fields_are_refused(tmp_path):
    path = write(tmp_path / "a.jsonl", "".join(f'{{"k{i}": 1}}\n' for i in range(5000)))
    with pytest.raises(InputError, match="is not a table"):
        read_cells(path)
