"""Parsing retailers' colour labels."""

import pytest

from dyelot.colour.naming import lexicon
from dyelot.colour.naming.vocabulary import SHADES
from dyelot.colour.naming.words import family_of_label, parse_label

LABELS_BY_FAMILY = {
    "black": "Black|NOIR|Schwarz|negro|Jet Black|Black Denim|czarny|Sort|BLK|Washed black",
    "white": "Off White|off-white|Weiß|Blanc cassé|Bianco|ivory|Marfil|Optic White",
    "grey": "Gris chiné|GRIS MEDIO VIGORE|lichtgrijs|Heather Gray|Anthrazit|Silver Grey|Ljusgrå",
    "beige": "Light Beige|Greyish Beige|beżowy|dark_beige",
    "brown": "Yellowish Brown|Marrón|Dunkelbraun|Chocolate Brown|Tan Brown|Castanho",
    "red": "Weinrot|Bordeaux|Rouge|Rosso scuro|Coral Red|Mörkröd|BURDEOS",
    "pink": "Rosa palo|Light Pink|Altrosa|Lyserød|Fucsia",
    "orange": "Naranja|Burnt Orange|Arancione",
    "yellow": "Senfgelb|Jaune moutarde|Mustard|Żółty",
    "green": "dunkelgrün|Khaki Green|Vert sapin|Verde oliva|Olive|Grøn|Olijfgroen",
    "blue": "NAVY|Dark Blue|Bleu marine|skyblue|Azul marino|Donkerblauw|mörkblå|blue (navy)",
    "purple": "Lila|Morado|Lavender|Viola|Paars",
}


@pytest.mark.parametrize(("family", "labels"), LABELS_BY_FAMILY.items())
def test_a_clear_label_gives_its_family(family, labels):
    for label in labels.split("|"):
        assert (label, parse_label(label).family) == (label, family)


@pytest.mark.parametrize(
    "label",
    ["black/white", "Black & White", "Schwarz-Weiß/Rot", "noir et blanc", "black white red"],
)
def test_the_first_colour_of_a_list_has_the_most_weight(label):
    parsed = parse_label(label)
    assert (parsed.is_list, parsed.family) == (True, None)
    assert parsed.families["black"] == 1 > parsed.families["white"] > 0


@pytest.mark.parametrize(
    ("label", "families"),
    [("Khaki", {"beige", "green", "brown"}), ("Teal", {"green", "blue"}), ("Vela 104", set())],
)
def test_unknown_words_and_words_of_several_families_are_ambiguous(label, families):
    parsed = parse_label(label)
    assert (parsed.is_ambiguous, set(parsed.families)) == (True, families)


@pytest.mark.parametrize(
    "label", ["Carrot", "Parrot", "Hundred", "0815", "", "Multi", "One Size", "Stone Wash"]
)
def test_words_that_are_not_colours_give_no_family(label):
    assert parse_label(label).families == {}


def test_custom_words_override_the_lexicon():
    custom_words = {"navy": "black", "blue lagoon": ""}
    assert parse_label(" Navy", custom_words).family == "black"
    assert not parse_label("Blue Lagoon", custom_words).is_ambiguous


@pytest.mark.parametrize("label", ["Black/White", "Rose Gold", "Multi", "Linen", "Steel", "Oak"])
def test_mixes_metals_and_materials_have_no_one_family(label):
    assert family_of_label(label) is None


def test_no_word_has_two_entries():
    tables = (
        lexicon.FAMILY_WORDS,
        lexicon.SHADE_WORDS,
        lexicon.WORDS_WITHOUT_SHADE,
        lexicon.HINT_WORDS,
    )
    words = [word for table in tables for text in table.values() for word in text.split()]
    assert sorted(words) == sorted(set(words))
    assert {*lexicon.SHADE_WORDS, *lexicon.ALTERNATIVE_FAMILIES} <= {shade.name for shade in SHADES}
