"""The hash that says whether stored names are those that this version would give."""

from functools import cache
from importlib.resources import files

import xxhash

from dyelot.naming.vocabulary import SHADES

ALGORITHM = 1  # raise this with any change to the code that alters a colour's names
EVIDENCE_VERSION = 1  # raise this, and the recipe's algorithm, when `model.EVIDENCE` changes


@cache
def naming_version() -> str:
    """Hash the shipped family model, the shades and the survey's names."""
    shades = [(shade.name, shade.family, *shade.examples) for shade in SHADES]
    digest = xxhash.xxh3_64(f"{ALGORITHM} {shades}".encode())
    for name in ("xkcd.csv", "families.npz"):
        digest.update(files(__package__).joinpath(name).read_bytes())
    return digest.hexdigest()
