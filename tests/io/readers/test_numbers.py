"""Tests of parsing measurements from text."""

import polars as pl
import pytest

from dyelot.io.readers.numbers import parse_number_column, parse_number_line


def parse_as_column(texts):
    return (
        pl.select(parse_number_column(pl.lit(pl.Series(texts)), pl.Float64())).to_series().to_list()
    )


@pytest.mark.parametrize(
    ("text", "value"),
    [("0.25", 0.25), ("0,25", 0.25), ("1,234", 1.234), (",5", 0.5), ("+4", 4), ("-1,5E-2", -0.015)],
)
def test_line_and_column_parsers_agree(text, value):
    assert parse_number_line(["1", text]) == parse_as_column(["1", text]) == [1, value]


@pytest.mark.parametrize("text", ["", "n.d.", "1,234.5", "1,234,567", "1 234", "5%"])
def test_both_parsers_reject_text_that_is_not_a_number(text):
    assert parse_as_column([text]) == [None]
    with pytest.raises(ValueError, match=f"{text!r} is not a number"):
        parse_number_line(["0,5", text])


@pytest.mark.parametrize("texts", [["1", "1e999"], ["1e999", "x"]])
def test_the_line_parser_reports_the_first_invalid_or_infinite_value(texts):
    with pytest.raises(ValueError, match="'1e999' is not a number"):
        parse_number_line(texts)
