"""The recipe hash, which shows whether a stored measurement of a photo is still up to date."""

from importlib.resources import files

import xxhash

from dyelot.settings import PaletteSettings

ALGORITHM = 3  # raise this with any change to the code that alters a measurement
_MODEL_FILES = (("dyelot.photos.masks", "mask.onnx"), ("dyelot.photos.palettes", "family.onnx"))


def recipe_hash(settings: PaletteSettings) -> str:
    """Return a hash of the settings and models that determine the colours found in a photo.

    Stored results with a different hash are out of date. The hash covers the algorithm's version,
    the palette settings, and the neural networks that segment and classify the product. The naming
    of colours is not covered, because `naming_version` tracks that.
    """
    digest = xxhash.xxh3_64(f"{ALGORITHM} {settings.model_dump_json()}".encode())
    for package, file_name in _MODEL_FILES:
        digest.update(files(package).joinpath(file_name).read_bytes())
    return digest.hexdigest()
