"""How a batch is off, in a colourist's words: "darker, duller, redder"."""

from itertools import product

import numpy as np
import polars as pl

from dyelot.colour.cmc import chroma_of, hue_of
from dyelot.colour.spaces import Floats
from dyelot.spectral.lab.curves import Indices

_WORTH_A_WORD = 0.2  # of a CMC term
_NEUTRAL = 5.0  # the chroma under which a standard has no hue to speak of
_HUES = {"redder": 25, "yellower": 90, "greener": 165, "bluer": 260}  # their angles in CIELAB
_OWN_HUE = 20  # degrees, within which a red is not said to be redder
_LIGHTNESS = ("", "lighter", "darker")
_CHROMA = ("", "brighter", "duller", "redder", "greener")
_HUE = ("", *_HUES)
_PHRASES = pl.Series(
    [", ".join(filter(None, words)) or None for words in product(_LIGHTNESS, _CHROMA, _HUE)]
)


def hue_words(standards: Floats) -> Indices:
    """Return for each standard the word, in `_HUE`, for a rising hue angle and for a falling one.

    A neutral has neither, and gets 0.
    """
    ahead = np.array(list(_HUES.values())) - hue_of(standards)[:, None]
    words = [1 + ((sign * ahead - _OWN_HUE) % 360).argmin(axis=1) for sign in (1, -1)]
    has_hue = chroma_of(standards) >= _NEUTRAL
    return np.where(has_hue[:, None], np.column_stack(words), 0)


def in_words(terms: Floats, lab_terms: Floats, hues: Indices) -> pl.Series:
    """Word each batch's CMC `terms`, given its standard's `hue_words`. Null is "on shade".

    Against a neutral, `lab_terms` speak instead: da and db over the tolerance of chroma.
    """
    lightness = _either(terms[:, 0], 1, 2)
    is_neutral = hues[:, 0] == 0
    cast_a = _either(lab_terms[:, 0], _CHROMA.index("redder"), _CHROMA.index("greener"))
    cast_b = _either(lab_terms[:, 1], _HUE.index("yellower"), _HUE.index("bluer"))
    chroma = np.where(is_neutral, cast_a, _either(terms[:, 1], 1, 2))
    hue = np.where(is_neutral, cast_b, _either(terms[:, 2], hues[:, 0], hues[:, 1]))
    return _PHRASES.gather((lightness * len(_CHROMA) + chroma) * len(_HUE) + hue)


def _either(term: Floats, above: int | Indices, below: int | Indices) -> Indices:
    words: Indices = (term >= _WORTH_A_WORD) * above + (term <= -_WORTH_A_WORD) * below
    return words
