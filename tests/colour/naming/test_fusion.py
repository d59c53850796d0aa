"""Deciding a family from a label and a photo together, and fitting a shop's model."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from dyelot.colour.naming import shop_model
from dyelot.colour.naming.fusion import WordPhotoStats, decide_families, weigh_words
from dyelot.colour.naming.vocabulary import FAMILIES
from dyelot.colour.naming.words import parse_label

BLACK, GREY, BLUE = map(FAMILIES.index, ("black", "grey", "blue"))
UNIFORM = np.full(12, 1 / 12)


def photo(**probabilities):
    """Return one photo's probability of each family. Families that are not given get almost 0."""
    row = np.full(12, 1e-6)
    for family, probability in probabilities.items():
        row[FAMILIES.index(family)] = probability
    return row / row.sum()


def label_evidence(word, count):
    """Return the family weights of `count` items with one label, before any photo is seen."""
    return weigh_words(WordPhotoStats([parse_label(word)] * count, UNIFORM))


def test_the_decision_matches_a_worked_example_of_bayes_rule():
    photos = np.array([photo(black=0.9, blue=0.1), photo(black=0.999, blue=0.001)])
    decision = decide_families(
        photos, label_evidence("Navy", 2)._replace(error_weight=np.full(2, 0.01))
    )
    assert decision.families.tolist() == [BLUE, BLACK]
    assert decision.followed.tolist() == [True, False]
    assert decision.confidence == pytest.approx([0.1 / 0.1018, 0.00999 / 0.01099], abs=1e-3)


def learnt_meaning(word, photos):
    """Return the family that a word is taken to mean after these photos, and its probability."""
    stats = WordPhotoStats([parse_label(word)], UNIFORM)
    stats.add_photos(np.zeros(len(photos), int), np.array(photos))
    evidence = weigh_words(stats)
    family = FAMILIES[evidence.weights.argmax()] if evidence.weights.any() else None
    return family, evidence.meaning_probability[0]


def test_a_word_means_what_its_photos_agree_on():
    navy, dark = photo(blue=0.8, black=0.2), photo(blue=0.3, black=0.7)
    assert learnt_meaning("Vela 104", [navy] * 7 + [dark] * 3)[0] == "blue"
    assert learnt_meaning("Vela 104", [navy])[0] is None
    assert learnt_meaning("Floral", [photo(**{family: 1}) for family in FAMILIES] * 5)[0] is None
    assert learnt_meaning("Basic", [photo(black=1)] * 40 + [photo(red=1)] * 10)[0] is None
    assert learnt_meaning("N/A", [navy] * 10)[0] is None
    assert learnt_meaning("Khaki", [photo(green=0.7, grey=0.3)] * 5)[0] == "green"
    assert learnt_meaning("Khaki", [photo(red=1)] * 5)[0] != "red"


def test_many_uncertain_photos_do_not_make_a_words_meaning_certain():
    assert learnt_meaning("Vela 7", [photo(grey=0.53, white=0.47)] * 500)[1] < 0.8


def simulate_shop(count, rng):
    """Return classifier outputs and labels for a shop that labels some black items as grey.

    The larger one of a photo's features is, the likelier the label "grey" is.
    """
    logits, feature = rng.normal(0, 2, (count, 12)), rng.uniform(-1, 1, (count, 1))
    logits[:, [BLACK, GREY]] += 4
    evidence = np.hstack([np.log(shop_model.family_probabilities(logits)), feature])
    logits[:, GREY] += 2 + 2 * feature[:, 0]
    return evidence, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def test_a_shops_model_does_as_well_as_scikit_learns():
    rng = np.random.default_rng(0)
    (evidence, labels), (held_out, truth) = simulate_shop(1500, rng), simulate_shop(4000, rng)
    model = shop_model.fit_shop_model(
        evidence, labels, shop_model.family_probabilities(held_out).mean(axis=0)
    )
    baseline, adapted = (
        np.mean(shop_model.family_probabilities(held_out, weights).argmax(axis=1) == truth)
        for weights in (None, model)
    )
    scikit_learn = LogisticRegression(max_iter=2000).fit(evidence, labels).score(held_out, truth)
    assert adapted > max(baseline + 0.05, scikit_learn - 0.01)


def test_labels_on_only_one_colour_do_not_bias_the_shops_model():
    rng = np.random.default_rng(1)
    logits = rng.normal(0, 3, (6000, 12))
    evidence, truth = (
        np.log(shop_model.family_probabilities(logits)),
        (logits + rng.gumbel(size=logits.shape)).argmax(axis=1),
    )
    model = shop_model.fit_shop_model(evidence[truth == BLACK], truth[truth == BLACK], UNIFORM)
    called_black = np.mean(shop_model.family_probabilities(evidence, model).argmax(axis=1) == BLACK)
    assert called_black < 1.5 / 12


def test_an_unknown_word_leaves_the_photos_probabilities_unchanged():
    photos = shop_model.family_probabilities(np.random.default_rng(2).normal(0, 2, (50, 12)))
    decision = decide_families(photos, label_evidence("Vela", 50))
    assert decision.confidence == pytest.approx(photos.max(axis=1))
    assert not decision.followed.any()
