"""Reading folders of photos and plain listings."""

import os

import pytest

from dyelot import InputError
from tests.pictures import RED, saved, shirt
from tests.running import day, families, load
from tests.sources import listing_of


def read_csv(tmp_path, text, **settings):
    """Write a CSV file, and read it as a listing."""
    (tmp_path / "list.csv").write_text(text)
    return listing_of(tmp_path / "list.csv", **settings)


def test_a_folder_with_odd_names_hidden_files_and_a_symlink_loop(tmp_path, store):
    photos = tmp_path / "photos"
    (photos / "sub/.thumbs").mkdir(parents=True)
    photo_names = [
        "A.JPG",
        "b [2] (x).jpg",
        "sub/cafe\u0301 1.5.png",
        "png.dat",
        os.fsdecode(b"\xe9.jpg"),
    ]
    for name in [*photo_names, "._A.jpg", "sub/.thumbs/x.jpg"]:
        (photos / name).write_bytes(saved(shirt(RED)))
    for name in (".DS_Store", "Thumbs.db", "notes.txt"):
        (photos / name).write_bytes(b"\xd0\xcf\x11\xe0")
    (photos / "sub/loop").symlink_to(photos)
    load(photos, store)
    ids = ["A", "b [2] (x)", "sub/café 1.5", "png", "\\xe9"]
    assert families(store) == dict.fromkeys(ids, "red")


def test_an_item_has_many_photos_and_skus(tmp_path):
    result = read_csv(
        tmp_path,
        "Article ID,SKU,Image,Image 2,Name,Colour,Launch date\n"
        '007,0017,"a, b.jpg; sub\\c.png",,Tee,Navy,31/01/2024\n'
        "007,'123,,/d.jpg,,,\n"
        "008,90.750,,,,,\n",
    )
    columns = "item_id", "title", "label", "launched", "skus"
    assert result.items.select(columns).rows() == [
        ("007", "Tee", "Navy", day(31), ["0017", "123"]),
        ("008", None, None, None, ["90.750"]),
    ]
    locations = [f"{tmp_path}/a, b.jpg", f"{tmp_path}/sub/c.png", "/d.jpg"]
    assert result.photos["location"].to_list() == locations


def test_a_sku_of_two_items_belongs_to_neither(tmp_path):
    result = read_csv(tmp_path, "id,sku,image\na,x,1.jpg\nb,x,2.jpg\n")
    assert result.items["skus"].to_list() == [None, None]
    assert "'x'" in result.reading.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,image\n", "lists no items"),
        ("id,snap\n1,a.jpg\n", "--map image=COLUMN. Its columns are 'id', 'snap'"),
        ("id,image\n1,a.jpg\n,b.jpg\n", "line 3, column 'id'"),
    ],
)
def test_an_invalid_listing_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_csv(tmp_path, text)
