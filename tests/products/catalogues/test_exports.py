# ruff: noqa: E501  (sample files are not wrapped)
"""Reading the exports of shop systems. They are only parsed: no URL in them is requested."""

import pytest

from tests.running import write
from tests.sources import listing_of

SHOPIFY = """Handle,Title,Type,Option1 Name,Option1 Value,Option2 Name,Option2 Value,Variant SKU,Image Src,Image Position,Variant Image,Status
tee,Tee,Tops,Size,S,Colour,Red,'001,blue.jpg,1,red.jpg,active
tee,,,,M,,Red,002,red.jpg,2,,
tee,,,,S,,Blue,003,,,blue.jpg,
tee,,,,S,,Green,004,,,,
tee,,,,,,,,back.jpg,3,,
cap,Cap,Hats,Title,Default Title,,,005,cap2.jpg,2,,active
cap,,,,,,,,cap1.jpg,1,,
old,Old,Hats,Title,Default Title,,,006,old.jpg,1,,draft
"""
NEW_HEADERS = {
    "Handle": "URL handle",
    "Variant SKU": "SKU",
    "Image Src": "Product image URL",
    "Variant Image": "Variant image URL",
}
WOOCOMMERCE = """ID,Type,SKU,Name,Published,Categories,Images,Parent,Attribute 1 name,Attribute 1 value(s)
7,variable,tee,Tee,1,"Tops, Sale","blue.jpg, back.jpg",,Color,"Red, Blue, Green"
8,variation,001,Tee - Red,1,,red.jpg,tee,Color,Red
9,variation,002,Tee - Red,1,,,id:7,Color,Red
10,variation,003,Tee - Blue,1,,blue.jpg,tee,Color,Blue
11,variation,004,Tee - Green,1,,,tee,Color,Green
12,simple,cap,Cap,1,Hats,"cap1.jpg, cap2.jpg",,,
13,simple,old,Old,-1,Hats,old.jpg,,,
"""
MAGENTO = """sku,store_view_code,attribute_set_code,product_type,categories,name,product_online,base_image,additional_images,configurable_variations
001,,Top,simple,,Tee-S-Red,1,/red.jpg,,
002,,Top,simple,,Tee-M-Red,1,/red.jpg,,
003,,Top,simple,,Tee-S-Blue,1,/blue.jpg,,
004,,Top,simple,,Tee-S-Green,1,no_selection,,
tee,de,Top,configurable,,Hemd,,,,
tee,,Top,configurable,"Default Category,Default Category/Tops",Tee,1,/blue.jpg,,"sku=001,size=S,color=Red|sku=002,size=M,color=Red|sku=003,color=Blue|sku=004,color=Green"
cap,,Gear,simple,Default Category/Hats,Cap,1,/cap1.jpg,/cap2.jpg,
old,,Gear,simple,Default Category/Hats,Old,2,/old.jpg,,
"""
GOOGLE = [
    (
        "id",
        "item_group_id",
        "title",
        "color",
        "product_type",
        "image_link",
        "additional_image_link",
    ),
    ("001", "tee", "Tee", "Red", "Tops", "red.jpg", "chart.jpg"),
    ("002", "tee", "Tee", "red", "Tops", "red.jpg", ""),
    ("003", "tee", "Tee", "Blue", "Tops", "blue.jpg", "chart.jpg"),
    ("004", "tee", "Tee", "Green", "Tops", "", ""),
    ("cap", "", "Cap", "", "Hats", "cap1.jpg", "cap2.jpg"),
]
GOOGLE_XML_ITEMS = "".join(
    "<item>"
    + "".join(f"<g:{n}>{v}</g:{n}>" for n, v in zip(GOOGLE[0], row, strict=True))
    + "</item>"
    for row in GOOGLE[1:]
)
SHOPIFY_NEW = SHOPIFY
for old, new in NEW_HEADERS.items():
    SHOPIFY_NEW = SHOPIFY_NEW.replace(old, new)
EXPORTS = {
    "shopify.csv": SHOPIFY,
    "shopify-new.csv": SHOPIFY_NEW,
    "woocommerce.csv": WOOCOMMERCE,
    "magento.csv": MAGENTO,
    "google.tsv": "".join("\t".join(row) + "\n" for row in GOOGLE),
    "google.xml": f'<?xml version="1.0"?><rss xmlns:g="urn:g"><channel><title>Shop</title>{GOOGLE_XML_ITEMS}</channel></rss>',
}


def read(source, **options):
    """Read a source as a listing, with any catalogue settings in `options`."""
    return listing_of(source, **options)


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_format_gives_the_same_listing(tmp_path, name):
    listing = read(write(tmp_path / name, EXPORTS[name]))
    assert listing.items.select("item_id", "title", "category", "label").rows() == [
        ("cap", "Cap", "Hats", None),
        *((f"tee/{colour}", "Tee", "Tops", colour) for colour in ("Blue", "Green", "Red")),
    ]
    assert listing.items["skus"].to_list()[1:] == [["003"], ["004"], ["001", "002"]]
    photos = (
        listing.photos.sort("item_id", maintain_order=True).select("item_id", "location").rows()
    )
    expected = [("cap", "cap1"), ("cap", "cap2"), ("tee/Blue", "blue"), ("tee/Red", "red")]
    assert photos == [(item, str(tmp_path / f"{photo}.jpg")) for item, photo in expected]


def test_mapped_details_and_an_image_base(tmp_path):
    listing = read(
        write(tmp_path / "m.csv", MAGENTO),
        map={"category": "attribute_set_code"},
        image_base="https://shop.example/media/",
    )
    assert listing.items["category"].to_list() == ["Gear", "Top", "Top", "Top"]
    assert "https://shop.example/media/red.jpg" in listing.photos["location"]


@pytest.mark.parametrize(
    ("name", "items", "labelled"),
    [
        ("shopify-partners-apparel.csv", 20, 0),
        ("shopify-2026-products_export_1.csv", 3, 3),
        ("woocommerce-sample_products.csv", 18, 11),
        ("magento-products.csv", 417, 417),
        ("google-merchant-jewellery.xml", 73, 47),
    ],
)
def test_real_exports(data, name, items, labelled):
    listing = read(data / "exports" / name)
    assert (listing.items.height, listing.items["label"].count()) == (items, labelled)


def test_a_disabled_colourways_photo_is_not_given_to_another(tmp_path):
    text = MAGENTO.replace("Tee-S-Blue,1", "Tee-S-Blue,2").replace("Tee-S-Green,1", "Tee-S-Green,2")
    listing = read(write(tmp_path / "m.csv", text))
    assert listing.photos.filter(item_id="tee/Red")["image"].to_list() == ["red.jpg"]


def test_an_option_of_any_name_with_its_own_photos_is_a_colourway(tmp_path):
    listing = read(write(tmp_path / "s.csv", SHOPIFY.replace("Colour", "Style")))
    assert listing.items["item_id"].to_list() == ["cap", "tee/Blue", "tee/Green", "tee/Red"]
