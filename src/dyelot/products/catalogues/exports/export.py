"""What a shop system's export declares, and how its options are known for colours."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import polars as pl

from dyelot.io.readers.fields import Fields

COLOUR_WORDS = "colou?rs?|colou?rway|couleur|farbe|kleur|colore|cor|färg|farve|farge|kolor|shade"
_RECOGNISED = 100.0  # more than any header scores by its count of fields
VARIANT = {
    "sku": pl.lit(None, pl.String),
    "colour": pl.lit(None, pl.String),  # where the shop says that the style varies by it
    "options": pl.lit(None, pl.List(pl.String)),  # each as `name=value`
    "image": pl.lit(None, pl.String),  # the variant's own photos
    "more": pl.lit(None, pl.String),  # its further photos, which may show its siblings
    "gallery": pl.lit(None, pl.String),  # the style's
    **dict.fromkeys(("title", "category", "label"), pl.lit(None, pl.String)),
    "siblings": pl.lit(None, pl.String),  # names the whole style, where `style` is one colourway
    "offered": pl.lit(True),
}
"""What an export may say of a variant, and what holds if it does not."""


class Export(NamedTuple):
    """One shop system's format."""

    name: str
    marks: tuple[str, ...]
    """The fields that its header is known by."""
    fields: dict[str, str]
    """Each field's column names, as for `Fields`."""
    variants: Callable[[pl.DataFrame], pl.DataFrame]
    """From its fields to a row a variant: `ROW`, `style`, and those of `VARIANT` that it has."""
    takes_map: bool = False
    """Whether a mapped `image` or `sku` replaces its own. If not, it is a plain listing."""

    def score(self, cells: Sequence[str]) -> float:
        """Say how much a row looks like this export's header."""
        marks = Fields({field: self.fields[field] for field in self.marks}, {})
        return _RECOGNISED if marks.score(cells) == len(self.marks) else 0.0


def colour_option(options: Iterable[tuple[pl.Expr, pl.Expr]]) -> pl.Expr:
    """Return the values of the (name, value) options that are colours, such as frame and lens."""
    named = rf"(?i)(^|[^\pL])({COLOUR_WORDS})($|[^\pL])"
    values = [pl.when(name.str.contains(named)).then(value) for name, value in options]
    return pl.concat_str(values, separator=" / ", ignore_nulls=True).replace("", None)


def listed_options(options: Iterable[tuple[pl.Expr, pl.Expr]]) -> pl.Expr:
    """Return (name, value) options as a variant's `options`."""
    return pl.concat_list(name + "=" + value for name, value in options).list.drop_nulls()
