"""dyelot names the colours in a retailer's product photos, and shows which colours sell."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dyelot.analysis.planning.plan import Plan, plan
    from dyelot.errors import DyelotError, InputError, PhotoError
    from dyelot.photos.palettes.extract import Colour, Palette, extract_palette
    from dyelot.products.catalogues.palettes import extract_palettes
    from dyelot.products.items.search import search
    from dyelot.report.workbook import export
    from dyelot.settings import Settings, load_settings
    from dyelot.spectral.lab.compare import compare
    from dyelot.spectral.lab.judge import Comparison
    from dyelot.spectral.spectra.model import SpectralModel
    from dyelot.store.snapshot import Store

__all__ = [
    "Colour",
    "Comparison",
    "DyelotError",
    "InputError",
    "Palette",
    "PhotoError",
    "Plan",
    "Settings",
    "SpectralModel",
    "Store",
    "compare",
    "export",
    "extract_palette",
    "extract_palettes",
    "load_settings",
    "plan",
    "search",
]

# Public names are imported lazily, so that `dyelot --help` loads neither numba nor Polars.
_MODULE_OF_NAME = {
    "Colour": "photos.palettes.extract",
    "Comparison": "spectral.lab.judge",
    "DyelotError": "errors",
    "InputError": "errors",
    "Palette": "photos.palettes.extract",
    "PhotoError": "errors",
    "Plan": "analysis.planning.plan",
    "Settings": "settings",
    "SpectralModel": "spectral.spectra.model",
    "Store": "store.snapshot",
    "compare": "spectral.lab.compare",
    "export": "report.workbook",
    "extract_palette": "photos.palettes.extract",
    "extract_palettes": "products.catalogues.palettes",
    "load_settings": "settings",
    "plan": "analysis.planning.plan",
    "search": "products.items.search",
}


def __getattr__(name: str) -> Any:
    """Import a public name from its module on first use, and cache it in this module."""
    if name not in _MODULE_OF_NAME:
        raise AttributeError(f"module 'dyelot' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"dyelot.{_MODULE_OF_NAME[name]}"), name)
    return globals()[name]
