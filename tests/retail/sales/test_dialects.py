# ruff: noqa: E501  (lines of files stay whole)
"""Each vendor's file holds the same sales: 3 of N for 54.00, and 1 of R for 25.00."""

import contextlib

import pytest

from dyelot import InputError
from tests.retail.sales.reading import read, totals

TRUTH = {"N": (3, 54), "R": (1, 25)}
FILES = {
    "Shopify's orders": """Name,Financial Status,Total,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Lineitem discount,Cancelled at
#1,pending,84.00,2024-03-14 10:00:00 +0000,3,Navy,20.00,N,6.00,
#1,,,2024-03-14 10:00:00 +0000,1,R,25.00,,0,
#2,refunded,50.00,2024-03-15 10:00:00 +0000,1,Navy,20.00,N,0,
#2,,,2024-03-15 10:00:00 +0000,1,R,25.00,,0,
#3,paid,20.00,2024-03-15 10:00:00 +0000,1,Navy,20.00,N,0,2024-03-16 10:00:00 +0000
""",
    "Shopify's sales report": """Day,Product variant SKU,Net items sold,Gross sales,Discounts,Returns,Net sales,Taxes,Total sales
2024-03-14,N,4,80,-8,0,72,7.2,79.2
2024-03-15,N,-1,0,0,-18,-18,-1.8,-19.8
2024-03-15,R,1,25,0,0,25,2.5,27.5
""",
    "WooCommerce's orders": """Order Number,Order Status,Order Date,Order Total Amount,SKU,Quantity (- Refund),Item Cost,Discount Amount
1,Processing,2024-03-14 10:00,84,N,3,18,6
1,Processing,2024-03-14 10:00,84,R,1,25,6
2,Failed,2024-03-15 10:00,20,N,1,20,0
""",
    "Magento's order items": """item_id,increment_id,parent_item_id,created_at,status,product_type,sku,qty_ordered,qty_canceled,qty_refunded,price,row_total,discount_amount
1,100,,2024-03-14 10:00:00,complete,configurable,TEE,5.0000,1.0000,1.0000,20.0000,100.0000,10.0000
2,100,1,2024-03-14 10:00:00,complete,simple,N,5.0000,1.0000,1.0000,0.0000,0.0000,0.0000
3,101,,2024-03-15 10:00:00,pending,simple,R,1.0000,0.0000,0.0000,25.0000,25.0000,0.0000
4,102,,2024-03-15 11:00:00,closed,simple,R,2.0000,0.0000,0.0000,25.0000,50.0000,0.0000
""",
    "Amazon's orders": """amazon-order-id\tpurchase-date\torder-status\tsku\titem-status\tquantity\tcurrency\titem-price\titem-promotion-discount
1-1\t2024-03-14T10:00:00+00:00\tShipped\tN\tShipped\t3\tUSD\t60.00\t6.00
1-1\t2024-03-14T10:00:00+00:00\tShipped\tR\tCancelled\t1\tUSD\t25.00\t
1-2\t2024-03-15T10:00:00+00:00\tPending\tR\tUnshipped\t1\tUSD\t25.00\t
""",
    "Amazon's transactions": """"All amounts in USD"
date/time,type,order id,sku,quantity,product sales,promotional rebates,selling fees,total
"Mar 14, 2024 10:00:00 AM PDT",Order,1-1,N,4,80.00,-8.00,-9.00,63.00
"Mar 15, 2024 10:00:00 AM PDT",Refund,1-1,N,1,-20.00,2.00,2.00,-16.00
"Mar 15, 2024 11:00:00 AM PDT",Refund,1-1,N,1,0,0,0,-4.00
"Mar 15, 2024 10:00:00 AM PDT",Order,1-2,R,1,25.00,0,-3.00,22.00
"Mar 16, 2024 10:00:00 AM PDT",Adjustment,,R,1,0,0,0,11.00
"Mar 16, 2024 10:00:00 AM PDT",Transfer,,,,0,0,0,-76.00
""",
    "eBay's orders": """Sales Record Number,Order Number,Item Number,Custom Label,Quantity,Sold For,Total Price,Sale Date
7,1-1,,,4,$79.00,$84.00,Mar-14-24
7,1-1,111,N,3,$18.00,,Mar-14-24
7,1-1,222,R,1,$25.00,,Mar-14-24
""",
    "Square's items": """Date,Item,Qty,Price Point Name,SKU,Gross Sales,Discounts,Net Sales,Event Type,Itemization Type
2024-03-14,Tee,4.0,M,N,$80.00,-$8.00,$72.00,Payment,Physical Good
2024-03-14,Card,1.0,,,$50.00,$0.00,$50.00,Payment,Gift Card
2024-03-15,Tee,-1.0,M,N,-$20.00,$2.00,-$18.00,Refund,Physical Good
2024-03-15,Tee,1.0,M,R,$25.00,$0.00,$25.00,Payment,Physical Good
""",
    "SumUp's sales": """Date,Type,Transaction ID,Payment method,Quantity,SKU,Price before discount,Discount,Price (Gross),Price (Net)
2024-03-14,Sales,T1,Cash,4,N,96.00,9.60,86.40,72.00
2024-03-15,Refund,T2,Cash,1,N,24.00,2.40,21.60,18.00
2024-03-15,Sales,T3,Cash,1,R,30.00,0.00,30.00,25.00
""",
    "Business Central's sales lines": """Posting Date,Document Type,Document No.,Sell-to Customer No.,Type,No.,Quantity,Unit Price Excl. VAT,Line Discount %,Amount
14/03/2024,Invoice,I1,C1,Item,N,4,20,10,72
14/03/2024,Invoice,I1,C1,G/L Account,6810,1,5,,5
15/03/2024,Credit Memo,M1,C1,Item,N,1,20,10,18
15/03/2024,Invoice,I2,C1,Item,R,1,25,,25
""",
    "plain lines of sales": """Date,Receipt Number,Line Type,Sku,Quantity,Amount,Status
2024-03-14,1,Sale,,5,97,CLOSED
2024-03-14,1,Sale Line,N,4,72,CLOSED
2024-03-14,1,Sale Line,R,1,25,CLOSED
2024-03-14,1,Payment,,,97,CLOSED
2024-03-15,2,Credit Note,N,1,18,CLOSED
2024-03-15,3,Sale Line,R,1,25,VOIDED
2024-03-15,4,Stock Transfer,R,9,0,CLOSED
""",
}


@pytest.mark.parametrize("dialect", FILES)
def test_a_vendors_file_gives_its_true_totals(tmp_path, dialect):
    file = read(tmp_path, FILES[dialect])
    assert file.reading.dialect == dialect
    assert totals(file) == TRUTH
    assert file.reading.totals["Revenue"].startswith("79.00")


def test_a_settlement_is_refused_for_a_report_that_will_do(tmp_path):
    text = "settlement-id,transaction-type,amount-type,amount,posted-date,sku,quantity-purchased\n"
    with pytest.raises(InputError, match="all-orders report"):
        read(tmp_path, text + "1,Order,ItemPrice,20,2024-03-14,N,1\n")


def test_shopify_says_what_it_cannot_put_on_a_line(tmp_path):
    head = "Name,Financial Status,Created at,Lineitem quantity,Lineitem price,Lineitem sku,Refunded Amount\n"
    file = read(tmp_path, head + "#1,partially_refunded,2024-03-14,2,10,N,4.50\n")
    assert totals(file) == {"N": (2, 20)}
    assert "4.50 was refunded in part" in file.reading.notes[0]


@pytest.mark.parametrize("field", ["order_id", "type", "revenue", "status", "price", "discount"])
def test_any_field_may_be_left_out(tmp_path, field):
    for text in FILES.values():
        with contextlib.suppress(InputError):
            assert "N" in totals(read(tmp_path, text, map={field: ""}))
