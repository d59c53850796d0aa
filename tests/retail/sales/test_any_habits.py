"""One known ledger, written in many ways at random, gives its true totals or a refusal."""

import csv
import datetime as dt
import random
from collections import defaultdict
from typing import NamedTuple

import xlsxwriter
from polars.testing import assert_frame_equal

from dyelot import InputError
from tests.retail.sales.reading import totals
from tests.sources import Feed, sales_of

PRICES = {"1001": 19.95, "1002": 24.5, "1003": 8.0, "1004": 1249.0, "1005": 42.25}
TRIALS = 150
# Many of these contain a word, or a part of one, that means the opposite.
VOID_STATUSES = [
    *("Cancelled", "Cancelled by partner", "Payment unsuccessful", "Unfulfillable", "Incomplete"),
    *("Order was deleted", "Cancelado", "Paid, then voided", "Shipment cancelled", "Test order"),
]
SOLD_STATUSES = [
    *("Closed", "Not cancelled", "Partially fulfilled", "Unpaid", "Unshipped", "Refund denied"),
    *("Delivered to customer", "Atendido", "Attested"),
]


class Line(NamedTuple):
    order: int
    date: dt.date
    sku: str
    units: int
    rate: int
    state: str

    @property
    def price(self):
        return PRICES[self.sku]

    @property
    def gross(self):
        return round(self.units * self.price, 2)

    @property
    def discount(self):
        return round(self.gross * self.rate / 100, 2)

    @property
    def net(self):
        return round(self.gross - self.discount, 2)

    @property
    def sign(self):
        return -1 if self.state == "return" else 1


def ledger(rng, states, rates):
    return [
        Line(order, dt.date(2024, 3, 8) + dt.timedelta(order // 3), sku, units, rate, state)
        for order in range(1, rng.randint(18, 40))
        for state in [rng.choice(["sale"] * 4 + states)]
        for sku in rng.sample(sorted(PRICES), rng.randint(1, 3))
        for units, rate in [(rng.choice([1, 1, 2, 3, 5]), rng.choice([0, 0, *rates]))]
    ]


def truth(lines):
    sums = defaultdict(lambda: [0, 0])
    for line in lines:
        if line.state != "void":
            sums[line.sku][0] += line.sign * line.units
            sums[line.sku][1] += line.sign * line.net
    return {sku: (units, round(money, 2)) for sku, (units, money) in sums.items()}


def home_made(rng):
    """Return a ledger, each heading's cell for a line, and the headings of units and money."""
    typed, has_status, discount = rng.random() < 0.4, rng.random() < 0.4, rng.randrange(4)
    lines = ledger(rng, ["return"] + ["void"] * has_status, [10, 25] if discount else [])
    sign = (lambda x: 1) if typed else (lambda x: x.sign)
    quantity = rng.choice(["Qty", "Menge", "Units sold", "How many", "No. of pairs"])
    total = rng.choice(["Total", "Amount", "Line total (EUR)", "Takings", "Umsatz"])
    columns = {
        rng.choice(["Date", "Datum", "Sale date"]): lambda x: x.date,
        rng.choice(["SKU", "Item code", "Artikelnummer"]): lambda x: x.sku,
        quantity: lambda x: sign(x) * x.units,
    }
    has_price = rng.random() < 0.7 or total == "Takings"
    if has_price:
        columns[rng.choice(["Price", "Unit price", "Einzelpreis"])] = lambda x: x.price
    if not has_price or discount == 1 or rng.random() < 0.6:
        columns[total] = lambda x: sign(x) * x.net
    if discount == 2:
        columns[rng.choice(["Discount", "Discount amount"])] = lambda x: x.discount
    if discount == 3:
        columns[rng.choice(["Discount", "Discount %"])] = lambda x: x.rate
    if typed:
        words = rng.choice([("Sale", "Refund"), ("Invoice", "Credit note"), ("Verkauf", "Retoure")])
        columns[rng.choice(["Type", "Document type"])] = lambda x: words[x.state == "return"]
    if has_status:
        void, sold = rng.choice(VOID_STATUSES), rng.choice(SOLD_STATUSES)
        heading = rng.choice(["Status", "Order status", "Situação", "Outcome"])
        columns[heading] = lambda x: void if x.state == "void" else sold
    if rng.random() < 0.6:
        columns["Order no"] = lambda x: f"S{x.order}"
    return lines, columns, (quantity, total)


def amazon_orders(rng):
    return ledger(rng, ["void"], [10]), {
        "amazon-order-id": lambda x: f"1-{x.order}",
        "purchase-date": lambda x: x.date,
        "sku": lambda x: x.sku,
        "item-status": lambda x: "Cancelled" if x.state == "void" else "Unshipped",
        "quantity": lambda x: x.units,
        "item-price": lambda x: x.gross,
        "item-promotion-discount": lambda x: x.discount,
    }, ("quantity", "item-price")  # fmt: skip


def amazon_transactions(rng):
    return ledger(rng, ["return"], [10]), {
        "date/time": lambda x: x.date,
        "type": lambda x: "Refund" if x.state == "return" else "Order",
        "sku": lambda x: x.sku,
        "quantity": lambda x: x.units,
        "product sales": lambda x: x.sign * x.gross,
        "promotional rebates": lambda x: -x.sign * x.discount,
        "total": lambda x: round(x.sign * x.net * 0.85, 2),
    }, ("quantity", "product sales")  # fmt: skip


def magento(rng):
    return ledger(rng, ["void"], [10]), {
        "created_at": lambda x: x.date,
        "increment_id": lambda x: f"S{x.order}",
        "status": lambda x: "closed" if x.state == "void" else "pending",
        "sku": lambda x: x.sku,
        "qty_ordered": lambda x: 2 * x.units,
        "qty_canceled": lambda x: x.units,
        "row_total": lambda x: 2 * x.gross,
        "discount_amount": lambda x: 2 * x.discount,
    }, ("qty_ordered", "row_total")  # fmt: skip


def shopify_report(rng):
    return ledger(rng, ["return"], [10]), {
        "Day": lambda x: x.date,
        "Product variant SKU": lambda x: x.sku,
        "Net items sold": lambda x: x.sign * x.units,
        "Gross sales": lambda x: x.gross if x.sign > 0 else 0.0,
        "Net sales": lambda x: x.sign * x.net,
    }, ("Net items sold", "Net sales")  # fmt: skip


def with_habits(rng, lines, columns, summed):
    """Return rows of cells, with a title, totals, blank rows and dates written once."""
    headings = rng.sample(list(columns), len(columns))
    label_under = rng.choice([h for h in headings if columns[h](lines[0]) in lines[0][1:3]])
    subtotals, once, gaps = (rng.random() < 0.3 for _ in range(3))

    def total(label, rows):
        sums = {h: round(sum(row[h] for row in rows), 2) for h in summed if h in columns}
        return {label_under: label, **sums}

    rows, plain = [], []
    for day in sorted({line.date for line in lines}):
        own = [{h: columns[h](line) for h in headings} for line in lines if line.date == day]
        plain += own
        later = [{h: v for h, v in row.items() if not (once and v == day)} for row in own[1:]]
        rows += [own[0], *later] + [total("Subtotal", own)] * subtotals + [{}] * gaps
    rows += [total("Grand total", plain)] * (rng.random() < 0.4)
    title = [["Sales in March"], []] * (rng.random() < 0.3)
    return [*title, headings, *([row.get(h) for h in headings] for row in rows)]


def save_csv(rng, path, rows):
    comma, floated = rng.random() < 0.4, rng.random() < 0.2
    date_form = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"])
    money_form = rng.choice(["{:.2f}", "{:,.2f}", "€{:,.2f}"])

    def spelt(cell):
        if isinstance(cell, dt.date):
            return cell.strftime(date_form)
        if isinstance(cell, float):
            text = money_form.format(cell)
            return text.translate(str.maketrans(",.", ".,")) if comma else text
        return f"{cell}.0" if floated and cell in PRICES else cell

    with path.open("w", newline="", encoding="utf-8") as file:
        separator = rng.choice(",;\t")
        csv.writer(file, delimiter=separator).writerows([map(spelt, row) for row in rows])


def save_xlsx(path, rows):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, [int(cell) if cell in PRICES else cell for cell in row])


def test_true_totals_or_a_refusal(tmp_path):
    refused = []
    for seed in range(TRIALS):
        rng = random.Random(seed)
        vendors = [amazon_orders, amazon_transactions, magento, shopify_report]
        lines, columns, summed = rng.choice([home_made] * 6 + vendors)(rng)
        rows = with_habits(rng, lines, columns, summed)
        path = tmp_path / f"{seed}.{rng.choice(['csv', 'csv', 'xlsx'])}"
        if path.suffix == ".csv":
            save_csv(rng, path, rows)
        else:
            save_xlsx(path, rows)
        try:
            found = totals(sales_of(path))
        except InputError as error:
            refused.append(str(error))
            continue
        expected = truth(lines)
        assert found.keys() == expected.keys(), path
        for sku, (units, revenue) in expected.items():
            assert found[sku][0] == units, path
            assert abs(found[sku][1] - revenue) < 0.1, path  # the ledger rounds each discount
    assert len(refused) < TRIALS / 5, refused


def test_appending_rows_never_changes_how_earlier_rows_are_read(tmp_path):
    """A growing export is loaded night after night. A night may be refused, but changes no line."""
    nights_read = 0
    for seed in range(60):
        rng = random.Random(seed)
        lines, columns, _ = rng.choice([home_made] * 4 + [amazon_transactions, magento])(rng)
        lines = [x._replace(date=x.date + dt.timedelta(5)) for x in lines]  # clear from the 13th on
        headings, feed, earlier = list(columns), Feed(), None
        for last_order in (1, 2, 4, 9, 40):
            rows = [[columns[h](x) for h in headings] for x in lines if x.order <= last_order]
            save_csv(random.Random(seed), tmp_path / "growing.csv", [headings, *rows])
            try:
                tonight = feed.load(tmp_path / "growing.csv").lines
            except InputError:
                continue
            if earlier is not None:
                assert_frame_equal(tonight.head(earlier.height), earlier, categorical_as_str=True)
                nights_read += 1
            earlier = tonight
    assert nights_read > 180
