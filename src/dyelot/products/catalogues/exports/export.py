"""`Export`, the description of a shop system's export format, and helpers for variant options."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import polars as pl

from dyelot.io.readers.fields import Fields

COLOUR_OPTION_NAMES = (
    "colou?rs?|colou?rway|couleur|farbe|kleur|colore|cor|färg|farve|farge|kolor|shade"
)
"""A regular expression for the word "colour" in several languages."""
_MATCH_SCORE = 100.0  # higher than the score of any plain listing's header, which counts its fields
VARIANT_DEFAULTS = {
    "sku": pl.lit(None, pl.String),
    "colour": pl.lit(None, pl.String),  # set only where the shop says that the style varies by it
    "options": pl.lit(None, pl.List(pl.String)),  # each as `name=value`
    "image": pl.lit(None, pl.String),  # the variant's own photos
    "more": pl.lit(None, pl.String),  # its additional photos, which may show other colourways
    "gallery": pl.lit(None, pl.String),  # the photos of the whole style
    **dict.fromkeys(("title", "category", "label"), pl.lit(None, pl.String)),
    "parent_style": pl.lit(None, pl.String),  # the whole style, where `style` names one colourway
    "offered": pl.lit(True),  # false for a draft, or an archived or disabled product
}
"""The optional columns of a variant, each with its value when an export does not provide it."""


class Export(NamedTuple):
    """The product export format of one shop system: how to recognise it and read its variants."""

    name: str
    signature_fields: tuple[str, ...]
    """The fields that a header must all have to be recognised as this format."""
    fields: dict[str, str]
    """The usual headings of each field, in the form that `Fields` takes."""
    to_variants: Callable[[pl.DataFrame], pl.DataFrame]
    """Converts the export's rows to one row for each variant.

    The result has `ROW`, `style`, and any of the columns in `VARIANT_DEFAULTS`.
    """
    allows_column_mapping: bool = False
    """Whether `--map` may replace this format's `image` or `sku` column.

    If not, mapping either field makes dyelot read the file as a plain listing.
    """

    def score(self, cells: Sequence[str]) -> float:
        """Return a high score if a row of cells is this export format's header, and otherwise 0."""
        signature = Fields({field: self.fields[field] for field in self.signature_fields}, {})
        return _MATCH_SCORE if signature.score(cells) == len(self.signature_fields) else 0.0


def colour_from_options(options: Iterable[tuple[pl.Expr, pl.Expr]]) -> pl.Expr:
    """Return a variant's colour from its (name, value) options, such as ("Colour", "Navy").

    Only options whose name means colour count, and without any the result is null. Several colour
    options, such as a frame's and a lens's, are joined as in `Black / Green`.
    """
    colour_name = rf"(?i)(^|[^\pL])({COLOUR_OPTION_NAMES})($|[^\pL])"
    values = [pl.when(name.str.contains(colour_name)).then(value) for name, value in options]
    return pl.concat_str(values, separator=" / ", ignore_nulls=True).replace("", None)


def options_as_list(options: Iterable[tuple[pl.Expr, pl.Expr]]) -> pl.Expr:
    """Return a variant's non-empty (name, value) options as a list of texts such as `Size=M`."""
    return pl.concat_list(name + "=" + value for name, value in options).list.drop_nulls()
