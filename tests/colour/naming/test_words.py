import pytest

from dyelot.colour.naming import lexicon
from dyelot.colour.naming.vocabulary import SHADES
from dyelot.colour.naming.words import family_of_label, read_label

PLAIN = {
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


@pytest.mark.parametrize(("family", "labels"), PLAIN.items())
def test_words_that_plainly_name_a_family(family, labels):
    for label in labels.split("|"):
        assert (label, read_label(label).family) == (label, family)


@pytest.mark.parametrize(
    "label",
    ["black/white", "Black & White", "Schwarz-Weiß/Rot", "noir et blanc", "black white red"],
)
def test_a_list_leans_to_its_first_colour(label):
    wording = read_label(label)
    assert (wording.is_list, wording.family) == (True, None)
    assert wording.families["black"] == 1 > wording.families["white"] > 0


@pytest.mark.parametrize(
    ("label", "families"),
    [("Khaki", {"beige", "green", "brown"}), ("Teal", {"green", "blue"}), ("Vela 104", set())],
)
def test_words_that_only_photos_can_settle(label, families):
    wording = read_label(label)
    assert (wording.is_open, set(wording.families)) == (True, families)


@pytest.mark.parametrize(
    "label", ["Carrot", "Parrot", "Hundred", "0815", "", "Multi", "One Size", "Stone Wash"]
)
def test_no_colour_is_read_into_other_words(label):
    assert read_label(label).families == {}


def test_a_retailers_own_words_come_first():
    own = {"navy": "black", "blue lagoon": ""}
    assert read_label(" Navy", own).family == "black"
    assert not read_label("Blue Lagoon", own).is_open


@pytest.mark.parametrize("label", ["Black/White", "Rose Gold", "Multi", "Linen", "Steel", "Oak"])
def test_mixes_metals_and_materials_have_no_one_family(label):
    assert family_of_label(label) is None


def test_no_word_has_two_entries():
    tables = (
        lexicon.FAMILY_WORDS,
        lexicon.SHADE_WORDS,
        lexicon.SHADELESS_WORDS,
        lexicon.LOOSE_WORDS,
    )
    words = [word for table in tables for text in table.values() for word in text.split()]
    assert sorted(words) == sorted(set(words))
    assert {*lexicon.SHADE_WORDS, *lexicon.ALSO_FILED_UNDER} <= {shade.name for shade in SHADES}
