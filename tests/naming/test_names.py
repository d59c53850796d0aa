import numpy as np
import pytest
from PIL import ImageColor

from dyelot import extract_palette
from dyelot.naming import fit, model
from dyelot.naming.described import describe
from dyelot.naming.vocabulary import SHADES
from dyelot.naming.words import family_of_label
from tests.pictures import shirt

CSS = {
    "black": "black",
    "white": "white snow whitesmoke ivory",
    "grey": "gray darkgray dimgray silver",
    "beige": "beige wheat tan",
    "brown": "saddlebrown sienna",
    "red": "red darkred firebrick crimson maroon",
    "pink": "pink hotpink lightpink deeppink",
    "orange": "orange darkorange",
    "yellow": "yellow gold",
    "green": "green darkgreen lime forestgreen olive seagreen lightgreen darkolivegreen",
    "blue": "blue navy royalblue skyblue lightblue steelblue midnightblue dodgerblue",
    "purple": "purple rebeccapurple darkviolet mediumpurple blueviolet darkorchid",
}


@pytest.mark.parametrize(("family", "names"), CSS.items())
def test_textbook_colours_get_textbook_families(family, names):
    for name in names.split():
        backdrop = (90, 110, 130) if family == "white" else "white"
        for picture in (np.uint8([[ImageColor.getrgb(name)]]), shirt(name, backdrop)):
            assert (name, extract_palette(picture).family) == (name, family)


def test_no_training_can_move_a_textbook_colour():
    examples = [(shade.family, describe(code)) for shade in SHADES for code in shade.examples]
    evidence = np.zeros((len(examples), len(model.EVIDENCE)))
    evidence[:, :3] = [colour[1:4] for _, colour in examples]
    admitted = model.prepare(evidence).textbook > -100
    assert (admitted.sum(axis=1) == 1).all()
    assert [colour.family for _, colour in examples] == [family for family, _ in examples]


@pytest.mark.parametrize(
    ("label", "family"),
    {
        **{"Dark Blue": "blue", "NAVY": "blue", "Greenish Khaki": "green", "Off White": "white"},
        **{"Yellowish Brown": "brown", "dunkelgrün": "green", "Gris chiné": "grey"},
        **{"Black/White": None, "Rose Gold": None, "Multi": None, "0815": None},
    }.items(),
)
def test_labels(label, family):
    assert family_of_label(label) == family


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    evidence = rng.normal(0, 5, (12, len(model.EVIDENCE)))
    evidence[:, 0], evidence[:, model.SHARE] = 50, 1 / 3
    photos = fit.Photos.of(evidence, np.full(4, 3), np.array([2, 3, 4, 2]))
    weights = {name: values / 3 for name, values in model.shipped().items()}
    for name, slope in fit.gradients(weights, photos)[1].items():
        step = np.sign(slope) * np.float32(2e-4)
        above, below = (
            fit.gradients(weights | {name: weights[name] + s}, photos)[0] for s in (step, -step)
        )
        assert (above - below) / 2 == pytest.approx((slope * step).sum(), rel=0.05, abs=1e-7)
