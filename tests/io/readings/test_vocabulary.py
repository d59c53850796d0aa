"""Headings and status words are matched as whole words, and never as parts of one."""

import pytest

from dyelot.io.readings.headings import fields_named_by
from dyelot.io.readings.statuses import status_meaning, type_group
from dyelot.io.readings.vocabulary import load_vocabulary

SALES, STOCK = load_vocabulary("sales"), load_vocabulary("stock")


@pytest.mark.parametrize(
    ("heading", "vocabulary", "field"),
    [
        ("OrderQuantity", SALES, "quantity"),
        ("Qty(Pack)", SALES, "quantity"),
        ("Total Qty Sold", SALES, "quantity"),
        ("Quantity Refund", SALES, "refunded_quantity"),
        ("Quantity (- Refund)", SALES, "net_quantity"),
        ("PRÉCIO UNITARIO", SALES, "price"),
        ("Unit price incl. VAT", SALES, "price"),
        ("Order line total", SALES, "revenue"),
        ("Code Article", STOCK, "sku"),
        ("In stock [Corner shop]", STOCK, "on_hand"),
        ("Low stock [Corner shop]", STOCK, None),
        ("Stock (value)", STOCK, None),
        ("Order total", SALES, None),
        ("Ship date", SALES, None),
        ("Update", SALES, None),
    ],
)
def test_a_heading_names_its_field(heading, vocabulary, field):
    assert next(iter(fields_named_by(heading, vocabulary)), None) == field


@pytest.mark.parametrize(
    ("status", "meaning"),
    [
        ("Cancelled by partner", "none"),
        ("Refunded by third party", "refunded"),
        ("Payment unsuccessful", "none"),
        ("Unfulfillable", "none"),
        ("wc-cancelled", "none"),
        ("Partially refunded", "sale"),
        ("Not cancelled", "sale"),
        ("Storniert", "none"),
        ("Entregue", "sale"),
        ("Attested", None),
        ("Paid in magic beans", None),
        ("Delivery failed", None),
    ],
)
def test_a_status_means_what_its_whole_words_say(status, meaning):
    assert status_meaning(status, SALES) == meaning


@pytest.mark.parametrize(
    ("row_type", "group"),
    [("Sale of goods", "sale"), ("Goods in", "none"), ("out_refund", "return"), ("Dress", None)],
)
def test_a_row_type_has_its_group(row_type, group):
    assert type_group(row_type, SALES) == group
