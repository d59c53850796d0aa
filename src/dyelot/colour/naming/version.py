"""Versions that show whether stored colour names are out of date."""

from functools import cache
from importlib.resources import files

import xxhash

from dyelot.colour.naming.vocabulary import SHADES

ALGORITHM = 2  # raise this with any change to the code that alters a colour's names
EVIDENCE_VERSION = 2  # raise this whenever the family classifier is retrained


@cache
def naming_version() -> str:
    """Return a hash that changes whenever dyelot's way of naming colours changes.

    It covers the algorithm's version, the definitions of names such as "navy" (`SHADES`), and the
    xkcd colour survey. Colour names that were stored under another hash must be worked out again.
    """
    shades = [(shade.name, shade.family, *shade.examples) for shade in SHADES]
    digest = xxhash.xxh3_64(f"{ALGORITHM} {shades}".encode())
    digest.update(files(__package__).joinpath("xkcd.csv").read_bytes())
    return digest.hexdigest()
