"""The exports in ../shared/cases give their right totals, or a refusal that their row allows."""

import csv
import re
import shlex
from pathlib import Path

import pytest

from tests.running import command
from tests.sources import sales_of, stock_of

CASES = Path(__file__).parents[3] / "shared" / "cases"
pytestmark = pytest.mark.skipif(not CASES.is_dir(), reason="../shared/cases is absent")

# What each refusal must say. Every other ordinary file is read.
REFUSALS = {
    "total_ten_times_price.csv": "--map revenue=",
    "one_fraction_sales.csv": "--skip-bad 1",
    "one_fraction_stock.csv": "--skip-bad 1",
    "data_row_as_header.csv": "'order_line/product_uom_qty'",
    "zero_column_offered.csv": "--map 'quantity=Product Volume'",
    "movements_as_stock.csv": "lists movements",
    "error_cell_as_sku.csv": "#REF!",
    "second_table_below.csv": "another header begins",
    "listing_blank_sku.csv": "--map item_id",
    "packs_and_units.csv": "27 units",
    "buddhist_year.csv": "Buddhist",
    "fiscal_week.csv": "fiscal year",
    "markup_as_xls.xls": "XLSX",
}


def ordinary_cases():
    path = CASES / "ordinary" / "expected.csv"
    return list(csv.DictReader(path.read_text("utf-8").splitlines())) if path.exists() else []


@pytest.mark.parametrize("case", ordinary_cases(), ids=lambda case: case["command"].split()[2])
def test_an_ordinary_file(case, store):
    _, kind, name, *flags = shlex.split(case["command"])
    arguments = (kind, CASES / "ordinary" / name, *flags, "--store", store)
    _, said = command(*arguments, status=2 if name in REFUSALS else 0)
    if name in REFUSALS:
        assert case["may_refuse"] != "no"
        assert REFUSALS[name] in said
    else:
        assert re.search(rf"(Units|On hand) +{case['units']} ", said)
        assert case["revenue"] in said.replace(",", "")


@pytest.mark.parametrize(
    ("name", "units", "revenue"),
    [
        ("amazon_non_amazon.txt", {"TEE-RED": 2}, 40),
        ("bc_variants.csv", {"TEE/RED": 2, "TEE/BLUE": 12}, 120),
        ("woo_net_quantity.csv", {"TEE-RED": 2, "TEE-BLU": 0}, 100),
        ("woo_line_refund_only.csv", {"TEE-RED": 3, "TEE-BLU": 1}, 100),
        ("woo_ids.csv", {"76": 1, "48": 2, "60": 3}, 104),
        ("amazon_free_shipping.csv", {"TEE-RED": 1, "SOCK-RED": 1}, 25),
        ("sumup_de.csv", {"TEE-RED": 1, "TEE-BLU": 1, "SOCK-RED": 3}, 75),
        ("sumup_empty_net.csv", {"TEE-RED": 3}, 60),
        ("magento_tax_compensation.csv", {"TEE-RED": 1, "TEE-BLU": 1}, 150),
        ("magento_bundle.csv", {"TEE-RED": 1, "CAP-BLU": 1}, 50),
        ("shopify_report_gross.csv", {"TEE-RED": 1}, 50),
        ("shopify_report_sign.csv", {"TEE-RED": 2}, 70),
        ("shopify_gift.csv", {"TEE-RED": 1}, 100),
        ("amazon_be.csv", {"TEE-RED": 2}, 70),
        ("amazon_nl.csv", {"TEE-RED": 1}, 20),
        ("amazon_se.csv", {"TEE-RED": 1}, 200),
        ("amazon_it.csv", {"TEE-RED": 2}, 40),
        ("ebay_au.csv", {None: 2, "TEE-BLU": 1}, 60),
    ],
)
def test_a_vendors_sales(name, units, revenue):
    lines = sales_of(CASES / "vendors" / name).lines
    assert dict(lines.select("sku", "quantity").group_by("sku").sum().rows()) == units
    assert lines["revenue"].sum() == pytest.approx(revenue)


def test_magentos_times_are_in_utc():
    lines = sales_of(CASES / "vendors" / "magento_utc.csv", "America/Los_Angeles").lines
    assert str(lines["date"].item()) == "2025-11-30"


def test_a_file_of_credit_memos_is_refused():
    source = CASES / "vendors" / "Posted Sales Credit Memo Lines.csv"
    assert "holds returns" in command("sales", source, "--dry-run", status=2)[1]
    assert sales_of(source, map={"return_flag": "TRUE"}).lines["revenue"].item() == -20


@pytest.mark.parametrize(
    ("name", "counts"),
    [("magento_stock.csv", {"TEE-BLU": 0, "TEE-GRN": 7}), ("lightspeed.csv", {"TEE-RED": 7})],
)
def test_a_vendors_stock(name, counts):
    assert dict(stock_of(CASES / "vendors" / name).counts.select("sku", "on_hand").rows()) == counts
