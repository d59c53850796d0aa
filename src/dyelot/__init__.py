"""Which colours a retailer offers, and which of them sell."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dyelot.errors import DyelotError, InputError, PhotoError
    from dyelot.items.search import search
    from dyelot.lab.compare import compare
    from dyelot.lab.judge import Comparison
    from dyelot.palettes.extract import Colour, Palette, extract_palette
    from dyelot.planning.plan import Plan, plan
    from dyelot.report.workbook import export
    from dyelot.settings import Settings, load_settings
    from dyelot.spectra.model import SpectralModel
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
    "load_settings",
    "plan",
    "search",
]

# Imported on first use, so that `dyelot --help` pays for neither numba nor Polars.
_HOMES = {
    "Colour": "palettes.extract",
    "Comparison": "lab.judge",
    "DyelotError": "errors",
    "InputError": "errors",
    "Palette": "palettes.extract",
    "PhotoError": "errors",
    "Plan": "planning.plan",
    "Settings": "settings",
    "SpectralModel": "spectra.model",
    "Store": "store.snapshot",
    "compare": "lab.compare",
    "export": "report.workbook",
    "extract_palette": "palettes.extract",
    "load_settings": "settings",
    "plan": "planning.plan",
    "search": "items.search",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dyelot' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"dyelot.{_HOMES[name]}"), name)
    return globals()[name]
