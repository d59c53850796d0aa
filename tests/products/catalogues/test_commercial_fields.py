"""Styles, seasons, prices and costs of listings."""

import polars as pl
import pytest

from tests.pictures import RED, write_shirts
from tests.running import day, load, table, write
from tests.sources import listing_of

COLUMNS = ("item_id", "style", "season", "full_price", "cost")


def read(path, text=None, **catalogue):
    """Read the listing at `path`, after writing `text` there if it is given."""
    source = write(path, text) if text else path
    return listing_of(source, **catalogue)


def commercial_rows(*arguments, **catalogue):
    """Read a listing, and return each item's id, style, season, full price and cost."""
    return read(*arguments, **catalogue).items.select(COLUMNS).rows()


def test_a_plain_listing(tmp_path):
    text = (
        "Item ID;SKU;Style No;Season;Price;Was price;Unit cost;Image\n"
        "a;a-s;0017;AW24;19,95 €;29,95 €;8,00;a.jpg\n"
        "a;a-xl;0017;AW24;21,95 €;31,95 €;9,00;a.jpg\n"
        "b;b-s;0017;;1.250,00 €;;0;b.jpg\n"
    )
    assert commercial_rows(tmp_path / "l.csv", text) == [
        ("a", "0017", "AW24", 29.95, 8.5),
        ("b", "0017", None, 1250, None),
    ]


def test_an_unreadable_price_is_left_empty_with_a_note(tmp_path):
    result = read(tmp_path / "l.csv", "id,image,price\na,a.jpg,POA\nb,b.jpg,12.50\n")
    assert result.items["full_price"].to_list() == [None, 12.5]
    assert "'POA'" in result.reading.notes[0]
    result = read(tmp_path / "l.csv", "id,image,price\na,a.jpg,1.200\n")
    assert result.items["full_price"].to_list() == [None]
    assert "decimals or thousands" in result.reading.notes[0]


def test_a_column_of_fashion_themes_is_not_the_style_unless_mapped(tmp_path):
    text = "id,image,Style\n" + "".join(f"{n},{n}.jpg,Boho\n" for n in range(50))
    assert {row[1] for row in commercial_rows(tmp_path / "l.csv", text)} == {None}
    assert {row[1] for row in commercial_rows(tmp_path / "l.csv", map={"style": "Style"})} == {
        "Boho"
    }


def test_a_split_id_is_the_style_and_a_prefix_keeps_shops_apart(tmp_path):
    text = "Product ID,sku,colour,image\ntee,1,Red,r.jpg\ntee,2,Blue,b.jpg\n"
    assert [row[:2] for row in commercial_rows(tmp_path / "l.csv", text, id_prefix="de-")] == [
        ("de-tee/Blue", "de-tee"),
        ("de-tee/Red", "de-tee"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Handle,Title,Option1 Name,Option1 Value,Variant SKU,Variant Price,"
        "Variant Compare At Price,Cost per item,Image Src\n"
        "tee,Tee,Colour,Blue,1,20.00,,7.00,\ntee,,,Red,2,14.00,20.00,7.00,\n",
        "ID,Type,SKU,Name,Sale price,Regular price,Cost,Images,Parent,Attribute 1 name,"
        "Attribute 1 value(s)\n1,variable,tee,Tee,,,,,,Color,\n"
        "2,variation,1,Tee,,20,7,,tee,Color,Blue\n3,variation,2,Tee,14,20,7,,tee,Color,Red\n",
        "id,item_group_id,color,image_link,price,sale_price,cost_of_goods_sold\n"
        "1,tee,Blue,b.jpg,20.00 GBP,,7.00 GBP\n2,tee,Red,r.jpg,20.00 GBP,14.00 GBP,7.00 GBP\n",
        "sku,attribute_set_code,product_type,price,special_price,additional_attributes,"
        "configurable_variations\n1,Top,simple,20.0000,,cost=7.00,\n"
        '2,Top,simple,20.0000,14,cost=7.00,\ntee,Top,configurable,,,,"sku=1,color=Blue|'
        'sku=2,color=Red"\n',
        "Item,ID,Name,SKU,Options,Price,Cost Price,Variant Image URL\nProduct,1,Tee,tee,,20,7,\n"
        "Variant,2,,1,Type=Swatch|Name=Color|Value=Blue,,,\n"
        "Variant,3,,2,Type=Swatch|Name=Color|Value=Red,,,\n",
    ],
    ids=["Shopify", "WooCommerce", "Google", "Magento", "BigCommerce"],
)
def test_exports_give_the_price_before_a_markdown(tmp_path, text):
    assert commercial_rows(tmp_path / "l.csv", text) == [
        ("tee/Blue", "tee", None, 20, 7),
        ("tee/Red", "tee", None, 20, 7),
    ]


def test_real_exports_have_a_style_and_a_price_for_nearly_every_item(data):
    for path in (data / "exports").iterdir():
        items = read(path).items
        assert items["style"].null_count() == 0
        assert items["full_price"].is_not_null().mean() > 0.8, path


def test_price_history_does_not_depend_on_load_order(tmp_path, store):
    write_shirts(tmp_path, r=RED)
    for date, price in ((20, "12"), (1, "10"), (10, "10"), (30, "")):
        text = f"id,image,title,price\na,r.png,Day {date},{price}\nb,r.png,,\n"
        load(write(tmp_path / "l.csv", text), store, date)
    assert table(store, "prices").rows() == [("a", day(1), 10, None), ("a", day(20), 12, None)]
    assert table(store, "items").filter(pl.col("item_id") == "a")["full_price"].item() == 12


def test_fillers_and_themes_are_not_styles_and_an_rrp_is_a_full_price(tmp_path):
    text = "id,image,style,price,RRP\na,a.jpg,n/a,14,20\nb,b.jpg,1.23457E+11,14,\nc,c.jpg,7,14,\n"
    assert [row[1::2] for row in commercial_rows(tmp_path / "l.csv", text)] == [
        (None, 20),
        (None, 14),
        ("7", 14),
    ]
    rows = (f"{n},{n}.jpg,Thing {n},{('Casual', 'Boho')[n % 2]}\n" for n in range(30))
    assert {
        row[1]
        for row in commercial_rows(tmp_path / "l.csv", "id,image,name,style\n" + "".join(rows))
    } == {None}
