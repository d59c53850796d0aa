"""The hash that says whether stored work is still good."""

from importlib.resources import files

import xxhash

from dyelot.settings import PaletteSettings

ALGORITHM = 1  # raise this with any change to the code that alters a palette


def recipe(settings: PaletteSettings) -> str:
    """Hash the algorithm's version, its fitted parameters and the settings that affect results."""
    digest = xxhash.xxh3_64(f"{ALGORITHM} {settings.model_dump_json()}".encode())
    for name in ("naming/xkcd.csv", "naming/families.npz", "masks/person.npz"):
        digest.update(files("dyelot").joinpath(name).read_bytes())
    return digest.hexdigest()
