"""Tests of inferring which items are colourways of one style."""

import polars as pl
import pytest

from dyelot.products.items.styles import with_styles
from dyelot.store.schemas import SCHEMAS, conform
from tests.running import load, table, write

NAMES = ("Aster", "Birch", "Cove", "Dune", "Elm")
COLOURS = ("Red", "Navy", "Black")


def infer_styles(item, title, listed=lambda n, way: None):
    """Infer the styles of five products in three colourways. Return their sizes and sources.

    `item`, `title` and `listed` give the id, title and listed style of product `n`'s colourway.
    """
    rows = [
        {
            "item_id": item(n, way),
            "title": title(n, way),
            "label": COLOURS[way],
            "style": listed(n, way),
        }
        for n in range(len(NAMES))
        for way in range(len(COLOURS))
    ]
    styled = with_styles(conform(SCHEMAS["items"], pl.DataFrame(rows), pad=True)).collect()
    groups = styled.drop_nulls("style").group_by("style").len()["len"].to_list()
    return groups, set(styled["style_source"])


def unrelated_id(n, way):
    """Return a pseudo-random id, which shares no stem with the product's other colourways."""
    return str((7919 * (3 * n + way + 1) ** 3) % 999_983)


@pytest.mark.parametrize(
    ("item", "title", "source"),
    [
        (lambda n, way: f"0{1087 + 31 * n}0{11 * way:02}", lambda n, way: NAMES[n], "id"),
        (lambda n, way: f"A{n}-{way}", lambda n, way: f"{NAMES[n]}, {COLOURS[way]}", "id"),
        (lambda n, way: f"{NAMES[n]}_{COLOURS[way]}", lambda n, way: None, "id"),
        (unrelated_id, lambda n, way: f"{COLOURS[way]} {NAMES[n]} tee", "title"),
        (lambda n, way: str(100 + 3 * n + way), lambda n, way: NAMES[n], "title"),
    ],
)
def test_styles_are_inferred_from_clear_ids_or_titles(item, title, source):
    assert infer_styles(item, title) == ([3] * 5, {source})


@pytest.mark.parametrize(
    ("item", "title"),
    [
        (lambda n, way: str(100 + 3 * n + way), lambda n, way: None),
        (lambda n, way: f"SKU-{3 * n + way}", lambda n, way: f"Thing {3 * n + way}"),
        (unrelated_id, lambda n, way: f"{COLOURS[way]} T-shirt"),
        (lambda n, way: f"{NAMES[n]}-{way}", lambda n, way: None),  # these may be views of one item
    ],
)
def test_no_styles_are_inferred_from_unclear_evidence(item, title):
    assert infer_styles(item, title) == ([], {None})


def test_listed_styles_are_kept_unless_each_has_only_one_item():
    def item(n, way):
        return f"{NAMES[n]}-{COLOURS[way]}"

    def title(n, way):
        return NAMES[n]

    assert infer_styles(item, title, lambda n, way: f"way {way}") == ([5] * 3, {"listing"})
    assert infer_styles(item, title, item) == ([3] * 5, {"id"})


def test_the_summary_reports_inferred_styles(tmp_path, store):
    text = "id,title,colour\n" + "".join(f"{n}-{c},{n},{c}\n" for n in NAMES for c in COLOURS)
    summary = load(write(tmp_path / "l.csv", text), store, map={"image": ""})
    assert any("Inferred 5 styles from ids" in note for note in summary.notes)
    assert set(table(store, "items")["style"]) == set(NAMES)


def test_real_ids_are_split_into_a_style_and_a_three_digit_suffix(data):
    rows = pl.read_csv(data / "shop/catalogue.csv", infer_schema=False)
    rows = rows.rename({"article_id": "item_id", "name": "title"})
    styled = with_styles(conform(SCHEMAS["items"], rows, pad=True)).collect().drop_nulls("style")
    assert styled.height > 0.99 * rows.height
    assert (styled["style"] == styled["item_id"].str.head(7)).all()
