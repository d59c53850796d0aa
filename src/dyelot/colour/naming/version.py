"""The hash that says whether stored names are those that this version would give."""

from functools import cache
from importlib.resources import files

import xxhash

from dyelot.colour.naming.vocabulary import SHADES

ALGORITHM = 2  # raise this with any change to the code that alters a colour's names
EVIDENCE_VERSION = 2  # raise this whenever the family network is fitted again


@cache
def naming_version() -> str:
    """Hash the shades and the survey's names."""
    shades = [(shade.name, shade.family, *shade.examples) for shade in SHADES]
    digest = xxhash.xxh3_64(f"{ALGORITHM} {shades}".encode())
    digest.update(files(__package__).joinpath("xkcd.csv").read_bytes())
    return digest.hexdigest()
