"""The hash that says whether a stored measurement is what this version would measure."""

from importlib.resources import files

import xxhash

from dyelot.settings import PaletteSettings

ALGORITHM = 3  # raise this with any change to the code that alters a measurement
_NETWORKS = (("dyelot.photos.masks", "mask.onnx"), ("dyelot.photos.palettes", "family.onnx"))


def recipe(settings: PaletteSettings) -> str:
    """Hash the algorithm's version, the networks that read pixels, and the settings.

    What only names colours is no part of it: that is `naming_version`.
    """
    digest = xxhash.xxh3_64(f"{ALGORITHM} {settings.model_dump_json()}".encode())
    for package, network in _NETWORKS:
        digest.update(files(package).joinpath(network).read_bytes())
    return digest.hexdigest()
