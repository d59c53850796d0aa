"""What a shop system's export declares, and how its options are known for colours."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import polars as pl

from dyelot.tables.fields import Fields

COLOUR_WORDS = "colou?rs?|colou?rway|couleur|farbe|kleur|colore|cor|färg|farve|farge|kolor|shade"
_RECOGNISED = 100.0  # more than any header scores by its count of fields


class Export(NamedTuple):
    """One shop system's format."""

    name: str
    marks: tuple[str, ...]
    """The fields that its header is known by."""
    fields: dict[str, str]
    """Each field's column names, as for `Fields`."""
    variants: Callable[[pl.DataFrame], pl.DataFrame]
    """From its fields to a row a variant: `ROW`, `style`, `colour` (null unless the style varies by
    it), `sku`, `image` (the variant's own), `gallery` (the style's), `title`, `category`, `label`
    and `offered`."""

    def score(self, cells: Sequence[str]) -> float:
        """Say how much a row looks like this export's header."""
        marks = Fields({field: self.fields[field] for field in self.marks}, {})
        return _RECOGNISED if marks.score(cells) == len(self.marks) else 0.0


def colour_option(options: Iterable[tuple[pl.Expr, pl.Expr]]) -> pl.Expr:
    """Return the values of the (name, value) options that are colours, such as frame and lens."""
    named = rf"(?i)(^|[^\pL])({COLOUR_WORDS})($|[^\pL])"
    values = [pl.when(name.str.contains(named)).then(value) for name, value in options]
    return pl.concat_str(values, separator=" / ", ignore_nulls=True).replace("", None)
