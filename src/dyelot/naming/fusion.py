"""Weigh what an item's words say against what its photo shows.

Arrays have a column for each of `FAMILIES`. Constants were chosen by leaving each retailer out.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.naming.shop import Floats
from dyelot.naming.vocabulary import FAMILIES
from dyelot.naming.words import Wording

# What a family that the words do not name weighs, beside the one that they do. So a label loses
# to a photo that makes another family thirty times as likely, and a hint at eight times.
LABEL_DOUBT, HINT_DOUBT = 0.033, 0.125
# Those err towards doubt, so that most wrong labels come to light. The truth is this part of them.
_TRUE_DOUBT = 0.15

_LEAST_PHOTOS = 2  # that a word's meaning is learnt from
_STRAY = 0.1  # the share of a word's photos that may show anything
_WORTH = 10.0  # any number of a word's photos are worth this many, as they share a dye and a studio
_RAREST, _COMMONEST = 0.03, 0.25  # the shares of a shop that a family is taken to lie between
_NO_COLOUR = 0.5  # the chance beforehand that an unknown word, such as "print", means no colour


class Say(NamedTuple):
    """What some labels or titles say, a row each."""

    weights: Floats
    """1 for the likeliest family, and 0 for all if the words say nothing."""
    doubt: Floats
    sure: Floats
    """The chance that the words are understood rightly."""

    @property
    def telling(self) -> NDArray[np.bool_]:
        """Which rows say anything."""
        return np.asarray(self.weights.any(axis=1))

    def take(self, rows: NDArray[np.integer]) -> "Say":
        """Return some of the rows."""
        return Say(self.weights[rows], self.doubt[rows], self.sure[rows])


class Decision(NamedTuple):
    """An item's family, a row an item."""

    families: NDArray[np.intp]
    confidence: Floats
    followed: NDArray[np.bool_]
    """Whether that is a family which the words name."""


def say_of(wordings: list[Wording], doubt: float) -> Say:
    """Take words at their dictionary meaning."""
    weights = np.zeros((len(wordings), len(FAMILIES)))
    for row, wording in zip(weights, wordings, strict=True):
        for family, weight in wording.families.items():
            row[FAMILIES.index(family)] = weight
    doubts = np.array([HINT_DOUBT if wording.is_loose else doubt for wording in wordings])
    return Say(weights, doubts, np.ones(len(wordings)))


def support_of(votes: Floats, usual: Floats) -> Floats:
    """Return the log odds that each photo adds to its word meaning each family, against none."""
    support: Floats = np.log(_STRAY + (1 - _STRAY) * votes / usual.clip(_RAREST, _COMMONEST))
    return support


def learnt_say(wordings: list[Wording], support: Floats, photos: NDArray[np.integer]) -> Say:
    """Settle what unknown and two-way words mean, from the summed `support` of their photos."""
    weights, doubt, sure = say_of(wordings, LABEL_DOUBT)
    for row in np.flatnonzero(photos >= _LEAST_PHOTOS).tolist():
        wording = wordings[row]
        if not wording.is_open:
            continue
        before, no_colour = weights[row], 0.0
        if not wording.families:
            before, no_colour = np.full(len(FAMILIES), (1 - _NO_COLOUR) / len(FAMILIES)), _NO_COLOUR
        after = before * np.exp(support[row] * _WORTH / (photos[row] + _WORTH - 1))
        if after.max() > no_colour:
            weights[row] = np.arange(len(FAMILIES)) == after.argmax()
            sure[row] = after.max() / (after.sum() + no_colour)
    return Say(weights, doubt, sure)


def decide(votes: Floats, say: Say) -> Decision:
    """Apply Bayes' rule. An item without a photo has even votes."""
    doubt = say.doubt[:, None]
    families = (votes * np.maximum(say.weights, doubt)).argmax(axis=1)
    chosen = np.arange(len(votes)), families
    followed = say.weights[chosen] > 0
    chances = votes * np.maximum(
        say.weights, np.where(followed[:, None], _TRUE_DOUBT * doubt, doubt)
    )
    confidence = chances[chosen] / chances.sum(axis=1)
    return Decision(families, np.where(followed, confidence * say.sure, confidence), followed)
