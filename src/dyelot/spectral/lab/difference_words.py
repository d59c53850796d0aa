"""Describe how a batch differs from its standard in a colourist's words: "darker, redder"."""

from itertools import product

import numpy as np
import polars as pl

from dyelot.colour.cmc import chroma_of, hue_of
from dyelot.colour.spaces import Floats
from dyelot.spectral.lab.curves import Indices

_MIN_TERM_FOR_WORD = 0.2  # a smaller CMC term is not worth mentioning
_MIN_CHROMA_FOR_HUE = 5.0  # a standard with less chroma is neutral, and has no meaningful hue
_HUE_ANGLES = {"redder": 25, "yellower": 90, "greener": 165, "bluer": 260}  # degrees in CIELAB
# A hue this close to the standard's own is skipped, so that a red is not called "redder".
_SAME_HUE_DEGREES = 20
_LIGHTNESS_WORDS = ("", "lighter", "darker")
_CHROMA_WORDS = ("", "brighter", "duller", "redder", "greener")  # the last two are for neutrals
_HUE_WORDS = ("", *_HUE_ANGLES)
_PHRASES = pl.Series(
    [
        ", ".join(filter(None, words)) or None
        for words in product(_LIGHTNESS_WORDS, _CHROMA_WORDS, _HUE_WORDS)
    ]
)


def hue_shift_words(standards: Floats) -> Indices:
    """Choose the words, such as "yellower" and "bluer", for a hue shift each way from a standard.

    `standards` has Lab values, with shape (standards, 3). The result has indices into `_HUE_WORDS`,
    with shape (standards, 2): the word for a larger hue angle, then the word for a smaller one.
    A neutral standard has no hue, and gets 0 (no word) for both.
    """
    degrees_to_hues = np.array(list(_HUE_ANGLES.values())) - hue_of(standards)[:, None]
    next_hues = [
        1 + ((direction * degrees_to_hues - _SAME_HUE_DEGREES) % 360).argmin(axis=1)
        for direction in (1, -1)
    ]
    has_hue = chroma_of(standards) >= _MIN_CHROMA_FOR_HUE
    return np.where(has_hue[:, None], np.column_stack(next_hues), 0)


def describe_differences(cmc_terms: Floats, ab_terms: Floats, hue_words: Indices) -> pl.Series:
    """Describe how each dye batch differs from its standard, as in "darker, duller, redder".

    The phrase is null if no difference is large enough to mention. `cmc_terms` has each batch's
    weighted dL, dC and dH, and `hue_words` has the `hue_shift_words` of its standard. Chroma and
    hue mean little against a neutral standard, so there the words come from `ab_terms`, which are
    da and db divided by the CMC tolerance for chroma.
    """
    lightness = _word_by_sign(cmc_terms[:, 0], 1, 2)  # lighter or darker
    is_neutral = hue_words[:, 0] == 0
    a_word = _word_by_sign(
        ab_terms[:, 0], _CHROMA_WORDS.index("redder"), _CHROMA_WORDS.index("greener")
    )
    b_word = _word_by_sign(ab_terms[:, 1], _HUE_WORDS.index("yellower"), _HUE_WORDS.index("bluer"))
    chroma = np.where(is_neutral, a_word, _word_by_sign(cmc_terms[:, 1], 1, 2))  # brighter, duller
    hue = np.where(
        is_neutral, b_word, _word_by_sign(cmc_terms[:, 2], hue_words[:, 0], hue_words[:, 1])
    )
    return _PHRASES.gather((lightness * len(_CHROMA_WORDS) + chroma) * len(_HUE_WORDS) + hue)


def _word_by_sign(terms: Floats, if_positive: int | Indices, if_negative: int | Indices) -> Indices:
    """Choose a word, such as "lighter" or "darker", by the sign of each colour difference.

    Words are indices into a list. A difference that is too small to mention gets 0 (no word).
    """
    is_positive, is_negative = terms >= _MIN_TERM_FOR_WORD, terms <= -_MIN_TERM_FOR_WORD
    indices: Indices = is_positive * if_positive + is_negative * if_negative
    return indices
