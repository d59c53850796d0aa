"""How a curve was measured, from the words that instruments and people use."""

import re

import polars as pl

CONDITIONS = ("specular", "uv", "aperture", "geometry")
INCLUDED, EXCLUDED = "included", "excluded"
BLANKS = ("-", "–", "n/a", "na", "null", "?")
"""What people put in a cell that has nothing to say."""
_TITLES = {"uv": "UV"}
_WORDS = {  # the first pattern that matches gives the value, which may quote a group
    "specular": {
        r"\b(SCI|SPIN|SPEC\w*\W+(I|INC?\w*|YES|ON)|DI ?: ?8)\b": INCLUDED,
        r"\b(SCE|SPEX|SPEC\w*\W+(E|EX\w*|NO|OFF)|DE ?: ?8)\b": EXCLUDED,
    },
    "uv": {
        r"\bUV\W*(INC?\w*|YES|ON|100)\b": INCLUDED,
        r"\bUV\W*((EX\w*|NO|OFF)\b|0 ?%)": EXCLUDED,
        r"\bUV\W*(CAL\w*|D65)\b": "calibrated",
        r"\bUV\W*(?:CUT ?)?(4[0-6]0)(?!\d)": r"cut at \1 nm",
        r"\b(4[0-6]0) ?NM\b": r"cut at \1 nm",
        r"\b(M[0-3])\b": r"\1",
    },
    "aperture": {
        r"\b((?:X?US|XL|VS|[LMS])AV)\b": r"\1",
        r"(?<![\d.])(\d+(?:\.\d*[1-9])?)\.?0* ?MM\b": r"\1 mm",
    },
    "geometry": {
        r"\bD[IE]? ?[/:] ?([08])\b": r"d/\1",
        r"\b(45°?[AC]? ?[/:] ?0|0°? ?[/:] ?45)": "45/0",  # light may go either way
    },
}


def stated(condition: str, text: str) -> str | None:
    """Return what a text such as `%R LAV SCI UV Inc` says of one condition, if anything."""
    words = re.sub(r"[\s_-]+", " ", text.upper())
    words = re.sub(r"(?<=\d),(?=\d+ ?MM)", ".", words)
    for pattern, value in _WORDS[condition].items():
        if found := re.search(pattern, words):
            return found.expand(value)
    return None


def in_texts(condition: str, texts: pl.Series) -> pl.Series:
    """Read one condition from texts that may tell of any."""
    values = {text: stated(condition, text) for text in texts.drop_nulls().unique()}
    return texts.replace_strict(values, default=None, return_dtype=pl.String).alias(condition)


def in_own_column(condition: str, cells: pl.Series) -> pl.Series:
    """Read a column of one condition. An unknown word stands for itself."""
    unit = " mm" if condition == "aperture" else ""
    values = {
        cell: stated(condition, f"{condition} {cell}{unit}") or cell.casefold()
        for cell in cells.drop_nulls().unique()
        if cell.casefold() not in BLANKS
    }
    return cells.replace_strict(values, default=None, return_dtype=pl.String).alias(condition)


def mismatch() -> pl.Expr:
    """Say which conditions both state, and differently. The standard's are `NAME_standard`."""
    each = [
        pl.when(pl.col(name) != pl.col(f"{name}_standard")).then(
            pl.format(
                f"{_TITLES.get(name, name)} is {{}}, and {{}} for the standard",
                name,
                f"{name}_standard",
            )
        )
        for name in CONDITIONS
    ]
    return pl.concat_str(each, separator="; ", ignore_nulls=True).replace("", None)
