"""A row for each line of sales, under the headings that most systems and people use."""

from dyelot.sales.dialects.dialect import Dialect

_FIELDS = {
    "date": (
        "date orderdate saledate salesdate invoicedate transactiondate purchasedate tdat "
        "createdat soldat datetime timestamp day datum created"
    ),
    "sku": (
        "sku lineitemsku variantsku productvariantsku productsku itemsku stockcode skuid skucode "
        "articleid itemid productid itemcode productcode articlenumber item article product"
    ),
    "quantity": (
        "quantity lineitemquantity qty netquantity units unitssold quantitysold qtysold "
        "qtyordered quantityordered pieces menge aantal"
    ),
    "price": "price unitprice lineitemprice itemprice priceeach sellingprice saleprice preis prijs",
    "revenue": (
        "revenue linetotal netsales netrevenue netamount lineamount rowtotal salesamount "
        "totalprice amount sales total"
    ),
    "currency": "currency currencycode",
    "order_id": (
        "orderid ordernumber orderno ordername invoiceno invoicenumber invoiceid invoice "
        "transactionid receiptid receipt order"
    ),
    "channel": "channel saleschannel saleschannelid",
    "status": "orderstatus financialstatus status",
    # A bare `Discount` could be a percentage, a unit's or the whole order's.
    "discount": "linediscountamount linediscount lineitemdiscount discountamount",
}

USUAL_LINES = Dialect(marks=(), fields=_FIELDS, lines=lambda rows: rows)
