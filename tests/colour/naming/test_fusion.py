import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from dyelot.colour.naming import shop
from dyelot.colour.naming.fusion import Witnesses, decide, say_of
from dyelot.colour.naming.vocabulary import FAMILIES
from dyelot.colour.naming.words import read_label

BLACK, GREY, BLUE = map(FAMILIES.index, ("black", "grey", "blue"))
EVEN = np.full(12, 1 / 12)


def votes(**chances):
    row = np.full(12, 1e-6)
    for family, chance in chances.items():
        row[FAMILIES.index(family)] = chance
    return row / row.sum()


def unheard(word, count):
    return say_of(Witnesses([read_label(word)] * count, EVEN))


def test_bayes_rule_by_hand():
    photos = np.array([votes(black=0.9, blue=0.1), votes(black=0.999, blue=0.001)])
    decision = decide(photos, unheard("Navy", 2)._replace(doubt=np.full(2, 0.01)))
    assert decision.families.tolist() == [BLUE, BLACK]
    assert decision.followed.tolist() == [True, False]
    assert decision.confidence == pytest.approx([0.1 / 0.1018, 0.00999 / 0.01099], abs=1e-3)


def meaning(word, photos):
    heard = Witnesses([read_label(word)], EVEN)
    heard.hear(np.zeros(len(photos), int), np.array(photos))
    say = say_of(heard)
    return FAMILIES[say.weights.argmax()] if say.weights.any() else None, say.sure[0]


def test_a_word_means_what_its_photos_agree_on():
    navy, dark = votes(blue=0.8, black=0.2), votes(blue=0.3, black=0.7)
    assert meaning("Vela 104", [navy] * 7 + [dark] * 3)[0] == "blue"
    assert meaning("Vela 104", [navy])[0] is None
    assert meaning("Floral", [votes(**{family: 1}) for family in FAMILIES] * 5)[0] is None
    assert meaning("Basic", [votes(black=1)] * 40 + [votes(red=1)] * 10)[0] is None
    assert meaning("N/A", [navy] * 10)[0] is None
    assert meaning("Khaki", [votes(green=0.7, grey=0.3)] * 5)[0] == "green"
    assert meaning("Khaki", [votes(red=1)] * 5)[0] != "red"


def test_many_unsure_photos_do_not_make_a_word_sure():
    assert meaning("Vela 7", [votes(grey=0.53, white=0.47)] * 500)[1] < 0.8


def simulated(count, rng):
    """A shop that says grey where others say black, more so the larger a feature is."""
    odds, feature = rng.normal(0, 2, (count, 12)), rng.uniform(-1, 1, (count, 1))
    odds[:, [BLACK, GREY]] += 4
    evidence = np.hstack([np.log(shop.votes_of(odds)), feature])
    odds[:, GREY] += 2 + 2 * feature[:, 0]
    return evidence, (odds + rng.gumbel(size=odds.shape)).argmax(axis=1)


def test_a_shops_model_does_as_well_as_scikit_learns():
    rng = np.random.default_rng(0)
    (evidence, labels), (unseen, truth) = simulated(1500, rng), simulated(4000, rng)
    model = shop.fit_shop(evidence, labels, shop.votes_of(unseen).mean(axis=0))
    plain, own = (np.mean(shop.votes_of(unseen, m).argmax(axis=1) == truth) for m in (None, model))
    peer = LogisticRegression(max_iter=2000).fit(evidence, labels).score(unseen, truth)
    assert own > max(plain + 0.05, peer - 0.01)


def test_labels_on_one_colour_only_do_not_tilt_the_shop():
    rng = np.random.default_rng(1)
    odds = rng.normal(0, 3, (6000, 12))
    evidence, truth = (
        np.log(shop.votes_of(odds)),
        (odds + rng.gumbel(size=odds.shape)).argmax(axis=1),
    )
    model = shop.fit_shop(evidence[truth == BLACK], truth[truth == BLACK], EVEN)
    called_black = np.mean(shop.votes_of(evidence, model).argmax(axis=1) == BLACK)
    assert called_black < 1.5 / 12


def test_words_that_say_nothing_leave_the_photo_alone():
    photos = shop.votes_of(np.random.default_rng(2).normal(0, 2, (50, 12)))
    decision = decide(photos, unheard("Vela", 50))
    assert decision.confidence == pytest.approx(photos.max(axis=1))
    assert not decision.followed.any()
