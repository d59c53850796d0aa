"""Parse and compare measurement conditions: specular component, UV, aperture and geometry.

Instruments and people write the same condition in many ways, such as SCI, SPIN or "Specular: Inc".
"""

import re

import polars as pl

CONDITIONS = ("specular", "uv", "aperture", "geometry")
INCLUDED, EXCLUDED = "included", "excluded"
BLANK_PLACEHOLDERS = ("-", "–", "n/a", "na", "null", "?")
"""Placeholders that people type in a cell to mean that it has no value."""
_DISPLAY_NAMES = {"uv": "UV"}
# For each condition, the first pattern that matches gives the normalised value. A value may refer
# to a group of its pattern.
_PATTERNS = {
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
        r"\b(45°?[AC]? ?[/:] ?0|0°? ?[/:] ?45)": "45/0",  # 0/45 is the same path, reversed
    },
}


def parse_condition(condition: str, text: str) -> str | None:
    """Return the normalised value of one of `CONDITIONS` in a text, or None if it is not stated.

    For example, the text `%R LAV SCI UV Inc` gives "included" for `specular`.
    """
    normalised = re.sub(r"[\s_-]+", " ", text.upper())
    normalised = re.sub(r"(?<=\d),(?=\d+ ?MM)", ".", normalised)  # a decimal comma, as in 6,6 mm
    for pattern, value in _PATTERNS[condition].items():
        if match := re.search(pattern, normalised):
            return match.expand(value)
    return None


def parse_condition_from_texts(condition: str, texts: pl.Series) -> pl.Series:
    """Parse one measurement condition from free texts, each of which may state several.

    The result is null where a text does not state that condition.
    """
    values = {text: parse_condition(condition, text) for text in texts.drop_nulls().unique()}
    return texts.replace_strict(values, default=None, return_dtype=pl.String).alias(condition)


def parse_condition_column(condition: str, cells: pl.Series) -> pl.Series:
    """Parse a table's column that holds only one measurement condition, such as the aperture.

    An unrecognised value is kept in lower case. A placeholder such as "n/a" becomes null.
    """
    unit = " mm" if condition == "aperture" else ""
    values = {
        cell: parse_condition(condition, f"{condition} {cell}{unit}") or cell.casefold()
        for cell in cells.drop_nulls().unique()
        if cell.casefold() not in BLANK_PLACEHOLDERS
    }
    return cells.replace_strict(values, default=None, return_dtype=pl.String).alias(condition)


def describe_condition_mismatches() -> pl.Expr:
    """Return a text that lists the measurement conditions in which batch and standard differ.

    The batch's conditions are in the columns named by `CONDITIONS`, and the standard's are in the
    same names with the suffix `_standard`. A condition is compared only if both the batch and the
    standard state it. The text is null if no condition differs.
    """
    mismatches = [
        pl.when(pl.col(name) != pl.col(f"{name}_standard")).then(
            pl.format(
                f"{_DISPLAY_NAMES.get(name, name)} is {{}}, and {{}} for the standard",
                name,
                f"{name}_standard",
            )
        )
        for name in CONDITIONS
    ]
    return pl.concat_str(mismatches, separator="; ", ignore_nulls=True).replace("", None)
