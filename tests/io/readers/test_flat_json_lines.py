"""The fast path for JSON Lines gives the table that Python's own parser does."""

import json

from hypothesis import given
from hypothesis import strategies as st

from dyelot.io.readers import json as reader
from dyelot.io.readers.flat_json_lines import read_flat_json_lines

KEYS = ["sku", "unit price"]
NUMBERS = st.from_regex(r"-?(0|[1-9][0-9]{0,22})(\.[0-9]{1,3}0?)?", fullmatch=True)
TEXTS = st.text(max_size=6) | st.sampled_from([',"sku":5', '{"unit price": 1.0', "017", "a\\"])
VALUES = NUMBERS | st.just("null") | TEXTS.map(json.dumps)


@given(
    rows=st.lists(st.tuples(VALUES, VALUES), min_size=1, max_size=4),
    end=st.sampled_from(["\n", "\r\n"]),
)
def test_numbers_keep_their_spelling_and_strings_their_text(tmp_path_factory, rows, end):
    path = tmp_path_factory.mktemp("json") / "a.jsonl"
    path.write_bytes("".join(f'{{"sku":{a}, "unit price": {b}}}{end}' for a, b in rows).encode())
    fast = read_flat_json_lines(path, "a", KEYS)
    slow = reader._build_table("a", lambda: reader._iter_line_objects(path, "a"), "line")
    assert (fast.header, fast.describe_row(0)) == (slow.header, slow.describe_row(0))
    assert fast.rows.collect().equals(slow.rows.collect())
    for column in (0, 1):
        assert fast.number_rows(column).to_list() == slow.number_rows(column).to_list()


def test_anything_irregular_is_left_to_the_full_reader(tmp_path):
    regular = '{"sku":1,"unit price":2}\n'
    others = ("\n", '{"sku":1}', '{"sku":1e3,"unit price":2}', '{"sku":[1],"unit price":2}', "{")
    for other in others:
        (tmp_path / "a.jsonl").write_text(regular + other + "\n" + regular)
        assert read_flat_json_lines(tmp_path / "a.jsonl", "a", KEYS) is None
