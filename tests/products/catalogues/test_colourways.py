# ruff: noqa: E501  (sample files are not wrapped)
"""How variants are grouped into items, and which item each photo belongs to."""

import json
import unicodedata

import pytest

from dyelot import InputError
from tests.pictures import RED, saved, shirt
from tests.products.catalogues.test_exports import read
from tests.running import command, families, load, write

SHOPIFY = "Handle,Title,Option1 Name,Option1 Value,Option2 Name,Option2 Value,Variant SKU,Image Src,Variant Image\n"
WOO = "ID,Type,SKU,Name,Published,Images,Parent,Attribute 1 name,Attribute 1 value(s)\n"
GOOGLE = "id,item_group_id,title,color,size,image_link,additional_image_link,status\n"
TWO_COLOURWAYS = [(["A1", "A2"], ["a.jpg"]), (["B1"], ["b.jpg"])]
"""Two colourways, each as its SKUs and photos."""


def skus_and_photos(listing):
    """Return a listing as `{item_id: (skus, photos)}`."""
    photos = dict(listing.photos.group_by("item_id").agg("image").rows())
    rows = listing.items.select("item_id", "skus").rows()
    return {item: (skus or [], photos.get(item, [])) for item, skus in rows}


def read_items(tmp_path, text, name="list.csv", **options):
    """Write `text` to a file, read it as a listing, and return each item's SKUs and photos."""
    return skus_and_photos(read(write(tmp_path / name, text), **options))


@pytest.mark.parametrize(
    ("ids", "text"),
    [
        ("t/Aamu t/Ilta", WOO + '1,variable,t,T,1,b.jpg,,Malli,"Aamu, Ilta"\n2,variation,A1,T,1,a.jpg,t,Malli,Aamu\n3,variation,A2,T,1,,t,Malli,Aamu\n4,variation,B1,T,1,b.jpg,t,Malli,Ilta\n5,simple,p,P,2,p.jpg,,,\n'),
        ("t/Blau t/Rot", "ID,Typ,Artikelnummer,Name,Veröffentlicht,Bilder,Übergeordnetes Produkt,Attribut 1 Name,Attribut 1 Wert(e)\n1,variable,t,T,1,b.jpg,,Farbton,\n2,variation,A1,T,1,a.jpg,t,Farbton,Blau\n3,variation,A2,T,1,a.jpg,id:1,Farbton,Blau\n4,variation,B1,T,1,b.jpg,t,Farbton,Rot\n5,simple,p,P,-1,p.jpg,,,\n"),
        ("t/Ash t/Oak", 'sku,attribute_set_code,product_type,base_image,additional_images,configurable_variations\nA1,x,simple,/a.jpg,/b.jpg,\nA2,x,simple,/a.jpg,,\nB1,x,simple,/b.jpg,/a.jpg,\nt,x,configurable,/a.jpg,,"sku=A1,size=1,wood=Ash|sku=A2,size=2,wood=Ash|sku=B1,size=1,wood=Oak"\n'),
        ("t/Navy t/Red", GOOGLE + "A1,t,T,Navy,S,a.jpg,b.jpg,active\nA2,t,T,Navy,M,a.jpg,b.jpg,\nB1,t,T,Red,S,b.jpg,a.jpg,\nC1,t,T,Green,S,c.jpg,,archived\n"),
        ("7/Marine 7/Rouge", "Product ID*;Attribute (Name:Type:Position)*;Value (Value:Position)*;Reference;Image URLs (x,y,z...)\n7;Taille:select:0, Ton:color:1;38:0, Marine:1;A1;a.jpg\n7;Taille:select:0, Ton:color:1;40:0, Marine:1;A2;\n7;Taille:select:0, Ton:color:1;38:0, Rouge:1;B1;b.jpg\n"),
        ("t/Navy t/Red", "Item,ID,Name,SKU,Options,Is Visible,Variant Image URL,Internal Image URL (Export)\nProduct,1,T,t,,TRUE,,\nVariant,1,,A1,Type=Radio|Name=Size|Value=SType=Swatch|Name=Color|Value=Navy[#000080],,a.jpg,\nVariant,2,,A2,Type=Radio|Name=Size|Value=MType=Swatch|Name=Color|Value=Navy[#000080],,a.jpg,\nVariant,3,,B1,Type=Swatch|Name=Color|Value=Red[#ff0000],,b.jpg,\nImage,1,,,,,,b.jpg\nProduct,2,Old,o,,FALSE,,\n"),
        ("7/Navy 7/Red", "Product ID,SKU,Colour,Image\n7,,,a.jpg\n7,A1,Navy,a.jpg\n7,A2,,a.jpg\n7,B1,Red,b.jpg\n"),
        ("7/Aamu 7/Ilta", "id,sku,Option 1,image\n7,A1,Aamu,a.jpg\n7,A2,Aamu,a.jpg\n7,B1,Ilta,b.jpg\n"),
        ("7/Navy 7/Red", "id,sku,title,image\n7,A1,Navy tee,a.jpg\n7,A2,Navy tee,a.jpg\n7,B1,Red tee,b.jpg\n"),
        ("7/Navy 7/Red", "id,sku,Ausführung,image\n7,A1,Navy,a.jpg\n7,A2,Navy,a.jpg\n7,B1,Red,b.jpg\n"),
        ("t/Navy t/Red", SHOPIFY + "t,T,Variant,Navy / S,,,A1,,a.jpg\nt,,,Navy / M,,,A2,,a.jpg\nt,,,Red / S,,,B1,,b.jpg\n"),
        ("t/A1 t/B1", "ID,Type,SKU,Published,Images,Parent\n1,variable,t,1.0,a.jpg,\n2,variation,A1,1,a.jpg,t\n3,variation,A2,1,a.jpg,t\n4,variation,B1,1,b.jpg,t\n5,simple,d,(1),d.jpg,\nTotal,,,3,,\n"),
        ("t/Rot t/Écru", SHOPIFY + "t,T,Color,Rot,,,A1,,a.jpg\nt,,,ROT.,,,A2,,a.jpg\nt,,,Écru,,,B1,,b.jpg\n"),
        ("7/A1 7/B1", "id,sku,size,image\n7,A1,S,a.jpg\n7,A2,M,a.jpg\n7,B1,S,b.jpg\n"),
        ("7/Blau 7/Rot", "Produkt-ID;Artikelnummer;Farbe;Bild\n7;A1;Blau;a.jpg\n7;A2;blau;a.jpg\n7;B1;Rot;b.jpg\n"),
    ],
)  # fmt: skip
def test_variants_are_grouped_into_two_colourways(tmp_path, ids, text):
    assert read_items(tmp_path, text) == dict(zip(ids.split(), TWO_COLOURWAYS, strict=True))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (SHOPIFY + "t,T,Koko,38,,,A,,a.jpg\nt,,,40,,,B,,b.jpg\n", {}),
        (SHOPIFY + "t,T,Mitta,S,,,A,,a.jpg\nt,,,XL,,,B,,b.jpg\n", {}),
        (SHOPIFY + "t,T,Flavour,Cherry,,,A,a.jpg,\nt,,,Lime,,,B,b.jpg,\n", {}),
        (GOOGLE + "A,t,Tee S,,S,a.jpg,,\nB,t,Tee M,,M,b.jpg,,\n", {}),
        ("id,sku,Option1 Name,Option1 Value,image\nt,A,Size,38,a.jpg\nt,B,Size,40,b.jpg\n", {}),
        ("id,sku,size,image\nt,A,S,a.jpg\nt,B,M,b.jpg\n", {}),
        ("id,sku,colour,image\nt,A,Navy,a.jpg\nt,B,navy,b.jpg\n", {}),
        ("Item ID,sku,colour,image\nt,A,Navy,a.jpg\nt,B,Red,b.jpg\n", {}),
        ("id,sku,colour,image\nt,A,Navy,a.jpg\nt,B,Red,b.jpg\n", {"map": {"item_id": "id"}}),
    ],
)
def test_variants_of_one_colour_stay_one_item(tmp_path, text, options):
    assert read_items(tmp_path, text, **options) == {"t": (["A", "B"], ["a.jpg", "b.jpg"])}


@pytest.mark.parametrize(
    "text",
    [
        SHOPIFY + "t,T,Coloris,Blue,Size,S,A,a.jpg,\nt,,,Red,,S,B,b.jpg,\n",
        SHOPIFY + "t,T,Choice,Blue,,,A,a.jpg,\nt,,,Red,,,B,b.jpg,\n",
        "id,sku,colour,image\nt,A,Blue,a.jpg\nt,B,Red,a.jpg\n",
    ],
)
def test_a_photo_of_the_whole_product_colours_neither_colourway(tmp_path, text):
    assert read_items(tmp_path, text) == {"t/Blue": (["A"], []), "t/Red": (["B"], [])}


def test_a_variant_without_a_photo_does_not_get_the_product_photo(tmp_path):
    text = "id,sku,colour,image,Variant image\nt,A,Blue,t.jpg,a.jpg\nt,B,Red,t.jpg,\n"
    assert read_items(tmp_path, text) == {"t/Blue": (["A"], ["a.jpg"]), "t/Red": (["B"], [])}


def test_akeneo_models_and_products_give_the_same_items(tmp_path):
    models = "code;family_variant;parent;image;name\nt;f;;;T\nt_a;f;t;a.jpg;\nt_b;f;t;b.jpg;\n"
    products = (
        "sku;color;image;variation_image;name\nt_a;navy;a.jpg;a.jpg;T\nt_b;red;a.jpg;b.jpg;T\n"
    )
    for text in (models, products):
        assert read_items(tmp_path, text) == {"t_a": ([], ["a.jpg"]), "t_b": ([], ["b.jpg"])}


@pytest.mark.parametrize("link", ["featured_image", "image_id", "variant_ids"])
def test_shopify_json(tmp_path, link):
    images = [{"id": 1, "src": "a.jpg"}, {"id": 2, "src": "b.jpg"}]
    variants = []
    for sku, colour, image in [("A1", "Navy", 0), ("A2", "Navy", 0), ("B1", "Red", 1)]:
        links = {"featured_image": images[image], "image_id": image + 1, "variant_ids": None}
        variants.append({"id": sku, "sku": sku, "option1": colour, link: links[link]})
        if link == "variant_ids":
            images[image].setdefault(link, []).append(sku)
    product = {
        "handle": "t",
        "options": [{"name": "Color"}],
        "variants": variants,
        "images": images,
    }
    text = json.dumps({"products": [product]})
    assert read_items(tmp_path, text, "products.json") == {
        "t/Navy": TWO_COLOURWAYS[0],
        "t/Red": TWO_COLOURWAYS[1],
    }
    with pytest.raises(InputError, match="cannot be read"):
        read_items(tmp_path, text[:-5], "products.json")


def test_variants_without_skus(tmp_path):
    shopify = SHOPIFY + "t,Tee,Color,Red,Size,S,,,a.jpg\nc,Cap,Title,Default Title,,,,b.jpg,\n"
    assert [skus for skus, _ in read_items(tmp_path, shopify).values()] == [
        ["Cap"],
        ["Tee - Red / S", "t"],
    ]
    woo = (
        WOO
        + "1,variable,t,T,1,,,,\n2,variation,,T,1,,t,Color,A\n3,variation,t,T,1,,t,Color,B\n4,variation,,T,1,,t,Color,C\n5,simple,4,S,1,,,,\n"
    )
    assert [skus for skus, _ in read_items(tmp_path, woo).values()] == [[], ["2"], ["3"], []]


@pytest.mark.parametrize(
    "text", ["sku,image\n2.00412E+12,a.jpg\n", SHOPIFY + "t,T,,,,,2.00412E+12,a.jpg,\n"]
)
def test_rounded_ids_are_refused(tmp_path, text):
    with pytest.raises(InputError, match="a spreadsheet has rounded"):
        read_items(tmp_path, text)


def test_a_multipart_export_is_one_listing(tmp_path):
    first = write(tmp_path / "p1.csv", "Type,ID,SKU,Parent,Images\nvariable,1,t,,a.jpg\n")
    text = (
        WOO
        + "2,variation,A1,T,1,a.jpg,id:1,Color,A\n3,variation,A2,T,1,,t,Color,A\n4,variation,B1,T,1,b.jpg,t,Color,B\n"
    )
    second = write(tmp_path / "p2.csv", text)
    for source in (tmp_path / "p*.csv", [first, second]):
        assert skus_and_photos(read(source)) == {"t/A": TWO_COLOURWAYS[0], "t/B": TWO_COLOURWAYS[1]}
    assert "2 items" in command("catalogue", first, second, "--dry-run")[1]
    for third, message in [
        (text, "mostly the same items"),
        ("id,image\n1,a.jpg\n", "different kinds"),
        (WOO + "9,variation,Z,T,1,,,Color,A\n", "p3.csv, line 2"),
    ]:
        write(tmp_path / "p3.csv", third)
        with pytest.raises(InputError, match=message):
            read(tmp_path / "p*.csv")


@pytest.mark.parametrize(("on_disk", "listed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_file_names_match_in_either_unicode_form(tmp_path, store, on_disk, listed):
    (tmp_path / "été").mkdir()
    (tmp_path / "été" / unicodedata.normalize(on_disk, "café.png")).write_bytes(saved(shirt(RED)))
    source = write(tmp_path / "l.csv", unicodedata.normalize(listed, "id,image\na,été/café.png\n"))
    load(source, store)
    assert families(store) == {"a": "red"}
    assert "1 reused" in load(source, store, 2).facts["Photos"]


def test_a_dry_run_reports_how_the_file_was_read(tmp_path):
    text = GOOGLE.replace("title", "gtin") + "A,t,1,Navy,S,a.jpg,,\nB,t,2,Red,S,b.jpg,,archived\n"
    _, out = command("catalogue", write(tmp_path / "l.csv", text), "--dry-run", cwd=tmp_path)
    output = " ".join(out.split())
    for fact in (
        "Meta feed",
        "image: image_link",
        "gtin",
        "1 row as drafts",
        "1 item, 1 SKU",
        "1 photo, such as a.jpg",
    ):
        assert fact in output
    assert [path.name for path in tmp_path.iterdir()] == ["l.csv"]
