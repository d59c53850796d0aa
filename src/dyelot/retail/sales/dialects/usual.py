"""A row for each line of sales, under the headings that most systems and people use."""

from dyelot.retail.sales.dialects.dialect import Dialect

FIELDS = {
    "date": (
        "date orderdate saledate salesdate invoicedate transactiondate purchasedate tdat "
        "createdat soldat datetime timestamp day datum created dateofsale datesold solddate "
        "datecreated createddate receiptdate postingdate documentdate docdate billingdate "
        "businessdate belegdatum bestelldatum rechnungsdatum verkaufsdatum datumuhrzeit orderdatum "
        "datedevente datedecommande dateheure fecha fechahora data dataora "
        "week weekstarting weekcommencing weekstart weekending month period kw woche monat semaine "
        "mois"
    ),
    "sku": (
        "sku lineitemsku variantsku productvariantsku productsku itemsku stockcode skuid skucode "
        "articleid itemid productid itemcode productcode articlenumber sellersku merchantsku "
        "inventoryitemcode customsku itemno itemnumber articleno articlecode productnumber "
        "productreference "
        "artikelnummer artikelnr artnr artikelcode codearticle référence reference réf codice "
        "referencia code ref barcode ean upc gtin item article product artikel produit"
    ),
    "quantity": (
        "unitssold quantitysold qtysold quantity lineitemquantity qty units qtyordered "
        "quantityordered orderedquantity unitsordered itemssold itemquantity productquantity "
        "productqty salesunits salesqty pieces pcs menge anzahl stück stk aantal quantité quantite "
        "qté qte quantità cantidad unidades antal ilość"
    ),
    "net_quantity": "netquantity netqty netunits netitemssold quantityrefund",
    "refunded_quantity": (
        "qtyrefunded quantityrefunded refundedquantity refundedqty refundquantity refundqty "
        "qtyreturned quantityreturned returnedquantity returnedqty returnquantity returnqty "
        "unitsreturned unitsrefunded returnedunits"
    ),
    "cancelled_quantity": (
        "qtycanceled qtycancelled quantitycanceled quantitycancelled canceledquantity "
        "cancelledquantity canceledqty cancelledqty"
    ),
    "price": (
        "pricepaid soldprice "
        "price unitprice lineitemprice itemprice priceeach sellingprice saleprice priceperunit "
        "productunitprice productprice salesprice preis einzelpreis stückpreis prijs stukprijs "
        "prix prixunitaire pu precio preciounitario prezzo pris"
    ),
    "revenue": (
        "revenue linetotal netsales netrevenue netamount lineamount rowtotal salesamount itemtotal "
        "lineitemtotal producttotalprice producttotal salesvalue netvalue finalprice extendedprice "
        "nettotal turnover totalprice amount sales total totalsales grosssales "
        "umsatz gesamtpreis betrag gesamt summe omzet bedrag totaal montant importe importo totale"
    ),
    # A bare `Discount` could be a percentage or an amount, so the file's arithmetic must tell.
    "discount": "linediscountamount linediscount lineitemdiscount discountamount itemdiscount",
    "discount_percent": "discountpercent discountpercentage discountpct discountrate rabattprozent",
    "currency": "currency currencycode währung valuta devise moneda",
    "order_id": (
        "orderid ordernumber orderno ordername invoiceno invoicenumber invoiceid invoice "
        "transactionid receiptid receipt order receiptnumber receiptno orderreference documentno "
        "documentnumber bestellnummer belegnummer belegnr bonnummer bonnr rechnungsnummer "
        "ordernummer numérodecommande ticket saleno salenumber saleid"
    ),
    "channel": "channel saleschannel saleschannelid",
    "status": (
        "orderstatus financialstatus status paymentstatus salestatus receiptstatus "
        "transactionstatus invoicestatus statut estado stato bestellstatus state"
    ),
    "line_status": "itemstatus linestatus lineitemstatus",
    "type": (
        "linetype rowtype transactiontype documenttype doctype entrytype eventtype recordtype "
        "saletype salekind movementtype receipttype type kind belegart belegtyp buchungsart "
        "vorgang typ art tipo soort salereturn salerefund ordertype transaction action"
    ),
}

WITH_FLAGS = {
    **FIELDS,
    "line_status": f"{FIELDS['line_status']} fulfillmentstatus fulfilmentstatus",
    "payment_status": "financialstatus paymentstatus",
    "cancelled": (
        "cancelledat canceledat cancelled canceled iscancelled iscanceled voided void isvoid "
        "isvoided voidedat storniert"
    ),
    "returned": "returned refunded isreturned isrefunded returns refunds retouren",
    "return_flag": "isreturn isrefund returnflag refundflag",
}
"""Also the headings that a vendor may use for something else."""

USUAL_LINES = Dialect(name="plain lines of sales", marks=(), fields=WITH_FLAGS, is_vendors=False)
