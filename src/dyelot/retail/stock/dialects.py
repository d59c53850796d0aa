"""The forms that exports of stock take, by their headers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl

from dyelot.io.readers.fields import Fields, normalise_heading
from dyelot.products.catalogues.exports import shopify, woocommerce_headings

FIELDS = {
    "date": "date snapshotdate stockdate inventorydate countdate asof asofdate day week weekstart "
    "weekstarting weekcommencing month datum fecha data",
    "sku": "sku variantsku skuid skucode sellersku stockcode itemid articleid itemcode itemno "
    "itemnumber articlenumber productcode productid item article artikelnummer référence id",
    "on_hand": "onhand stockonhand soh qtyonhand quantityonhand onhandqty onhandquantity "
    "unitsonhand openingstock stock stockqty stockquantity stocklevel stockunits instock inventory "
    "inventoryqty inventoryquantity available availableqty availablequantity quantityavailable "
    "qtyavailable bestand lagerbestand voorraad giacenza existencias quantity qty units",
    "received": "received receipts receivedqty qtyreceived quantityreceived unitsreceived intake "
    "goodsin wareneingang",
    "location": "location locationname locationcode locationid warehouse warehousecode store "
    "storename storeid storecode shop outlet branch site lager filiale magasin",
}
VAGUE = ("quantity", "qty", "units")
"""Headings of `on_hand` that a file of sales has too."""
_OUTLET = "inventory_"
_SHOPIFY_VARIANT = {
    "style": "handle urlhandle",
    "title": "title",
    **{f"value{n}": f"option{n}value" for n in shopify.OPTION_NUMBERS},
}


class Dialect(NamedTuple):
    """One system's export."""

    name: str
    marks: tuple[str, ...]
    """The fields that its header is known by."""
    fields: dict[str, str]
    places: Callable[[Sequence[str]], dict[int, str]] | None = None
    """If each location has a column of counts, finds their positions and names in the header."""
    tidy: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows
    """Puts its own habits right, in rows that have all its fields as text."""
    is_itemised: bool = False
    """Whether a SKU may take several rows for one date and location, which add up."""

    def fits(self, header: Sequence[str]) -> bool:
        present = Fields(self.fields, {}).fields_in(header)
        return present >= set(self.marks) and (self.places is None or bool(self.places(header)))


def _shopify_variants(rows: pl.DataFrame) -> pl.DataFrame:
    """A variant without a SKU goes by its name, as it does in the catalogue and in orders."""
    is_variant = pl.any_horizontal(pl.col("sku", "value1").is_not_null())
    rows = rows.with_columns(pl.col("title").drop_nulls().first().over("style"))
    return rows.filter(is_variant).with_columns(sku=pl.coalesce("sku", shopify.line_item_name()))


def _shopify_products(rows: pl.DataFrame) -> pl.DataFrame:
    """A variant that nothing tracks shows 0, and sells all the same."""
    tracked = pl.when(pl.col("tracker").is_not_null()).then("on_hand")
    return _shopify_variants(rows).with_columns(on_hand=tracked)


def _after_origin(header: Sequence[str]) -> dict[int, str]:
    first = [normalise_heading(heading) for heading in header].index("coo") + 1
    return {at: header[at] for at in range(first, len(header)) if header[at]}


def _outlets(header: Sequence[str]) -> dict[int, str]:
    own = {at: heading for at, heading in enumerate(header) if heading.lower().startswith(_OUTLET)}
    return {at: heading[len(_OUTLET) :] for at, heading in own.items()}


def _lightspeed_outlets(header: Sequence[str]) -> dict[int, str]:
    """A plain table may have an `inventory_quantity`, or an `inventory_date`."""
    if Fields(FIELDS, {}).fields_in(header) & {"on_hand", "date"}:
        return {}
    return _outlets(header)


def _sellable(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(pl.col("disposition").str.to_uppercase() == "SELLABLE")


def _woocommerce(rows: pl.DataFrame) -> pl.DataFrame:
    """Stock that is not managed is unknown, unless the product is marked as out of stock."""
    is_inherited = pl.col("sku") == pl.col("parent")
    is_marked_out = pl.col("on_hand").is_null() & (pl.col("in_stock") == "0")
    return rows.with_columns(
        sku=pl.when(pl.col("sku").is_null() | is_inherited).then("id").otherwise("sku"),
        on_hand=pl.when(is_marked_out).then(pl.lit("0")).otherwise("on_hand"),
    )


def _magento(rows: pl.DataFrame) -> pl.DataFrame:
    """Only a simple product has stock of its own. Other store views repeat it."""
    return rows.filter(pl.col("view").is_null(), pl.col("type").is_in(["simple", "virtual"]))


PLAIN = Dialect("a plain table of stock", (), FIELDS)
DIALECTS = (
    Dialect(
        "Shopify's inventory",
        ("style", "location", "on_hand", "mark"),
        {
            **FIELDS,
            **_SHOPIFY_VARIANT,
            "on_hand": "availablenoteditable available onhandcurrent onhand",
            "mark": "coo onhandcurrent committed committednoteditable",
        },
        tidy=_shopify_variants,
    ),
    Dialect(
        "Shopify's inventory, with a column for each location",
        ("style", "sku", "mark"),
        {**_SHOPIFY_VARIANT, "sku": "sku", "mark": "coo"},
        places=_after_origin,
        tidy=_shopify_variants,
    ),
    Dialect(
        "Shopify's products",
        ("style", "on_hand", "tracker"),
        {
            **_SHOPIFY_VARIANT,
            "sku": "variantsku sku",
            "on_hand": "variantinventoryqty inventoryquantity",
            "tracker": "variantinventorytracker inventorytracker",
        },
        tidy=_shopify_products,
    ),
    Dialect(
        "Amazon's ledger summary",
        ("sku", "disposition", "on_hand"),
        {
            "date": "date",
            "sku": "msku",
            "disposition": "disposition",
            "location": "location",
            "on_hand": "startingwarehousebalance",
            "received": "receipts",
        },
        tidy=_sellable,
        is_itemised=True,
    ),
    Dialect(
        "WooCommerce's products",
        ("type", "sku", "parent", "on_hand"),
        {
            **{name: woocommerce_headings.FIELDS[name] for name in ("id", "type", "sku", "parent")},
            "on_hand": "stock bestand lagerbestand inventario magazzino voorraad estoque lager",
            "in_stock": "instock enstock vorrätig eninventario opvoorraad emestoque",
        },
        tidy=_woocommerce,
    ),
    Dialect(
        "Magento's products",
        ("sku", "view", "type", "on_hand"),
        {"sku": "sku", "view": "storeviewcode", "type": "producttype", "on_hand": "qty"},
        tidy=_magento,
    ),
    Dialect("Lightspeed's products", ("sku",), {"sku": "sku"}, places=_lightspeed_outlets),
    PLAIN,
)


def find_dialect(header: Sequence[str]) -> Dialect:
    """Return the first dialect that fits a header."""
    return next(dialect for dialect in DIALECTS if dialect.fits(header))
