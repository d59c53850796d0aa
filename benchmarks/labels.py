"""What a retailer's words add to its photos, by the functions that publish `items`."""

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.naming.fusion import (
    WordPhotoStats,
    decide_families,
    select_training_labels,
    weigh_words,
)
from dyelot.colour.naming.shop_model import family_probabilities, fit_shop_model
from dyelot.colour.naming.vocabulary import FAMILIES
from dyelot.colour.naming.words import parse_label

Numbers = NDArray[np.intp]
_WRONG, _TO_A_WORD, _LABELLED = 0.05, 60, 0.2
COLUMNS = (
    *("true words honoured", "wrong words listed", "false alarms"),
    *("invented words", "its own words", "unlabelled, beside a fifth labelled"),
)


def _families(
    evidence: NDArray[np.float16], labels: list[str]
) -> tuple[Numbers, NDArray[np.bool_]]:
    """Return each item's family, and whether its label was followed."""
    words, rows = np.unique(labels, return_inverse=True)
    wordings = [parse_label(word) for word in words]
    alone = family_probabilities(evidence)
    heard = WordPhotoStats(wordings, alone.mean(axis=0))
    heard.add_photos(rows, alone)
    say = weigh_words(heard)
    taught = select_training_labels(alone, wordings, say, rows)
    shop = fit_shop_model(evidence[taught >= 0], taught[taught >= 0], alone.mean(axis=0))
    decision = decide_families(family_probabilities(evidence, shop), say.take(rows))
    return decision.families, decision.followed


def _invented(truth: Numbers, colours: list[str]) -> list[str]:
    """Part each family, in the order of the retailer's words, into groups of about sixty."""
    names = [""] * len(truth)
    for family in np.unique(truth):
        own = sorted(np.flatnonzero(truth == family), key=lambda item: colours[item])
        for number, group in enumerate(np.array_split(own, max(round(len(own) / _TO_A_WORD), 1))):
            for item in group:
                names[item] = f"Vela {100 * family + number}"
    return names


def with_words(evidence: NDArray[np.float16], truth: Numbers, colours: list[str]) -> list[float]:
    """Return a figure for each of `COLUMNS`. `colours` are the retailer's own words."""
    rng = np.random.default_rng(0)
    wrong = rng.random(len(truth)) < _WRONG
    given = np.where(wrong, (truth + rng.integers(1, 12, len(truth))) % 12, truth)
    found, followed = _families(evidence, [FAMILIES[family] for family in given])
    labelled = rng.random(len(truth)) < _LABELLED
    partly, _ = _families(evidence, np.where(labelled, np.array(FAMILIES)[truth], "").tolist())
    return [
        *(np.mean(found[~wrong] == truth[~wrong]), np.mean(~followed[wrong])),
        np.mean(~followed[~wrong]),
        np.mean(_families(evidence, _invented(truth, colours))[0] == truth),
        np.mean(_families(evidence, colours)[0] == truth),
        np.mean(partly[~labelled] == truth[~labelled]),
    ]
