"""What a batch is judged by."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from dyelot.settings import QcSettings
from dyelot.spectral.spectra.colorimetry import standard_light
from dyelot.store.ledger import Run

DAYLIGHT = "D65"
"""Metamerism is counted from this light, and shade groups are made under it."""


class Tolerance(NamedTuple):
    """The defaults are those of most textile buyers."""

    formula: str = "cmc"
    ratio: str = "2:1"
    limit: float = 1.0
    lights: tuple[str, ...] = (DAYLIGHT, "A", "FL11")
    observer: int = 10
    group_within: float = 0.5

    @property
    def l_to_c(self) -> tuple[float, float]:
        lightness, chroma = self.ratio.split(":")
        return float(lightness), float(chroma)

    @property
    def formula_name(self) -> str:
        return f"CMC {self.ratio}" if self.formula == "cmc" else "CIEDE2000 1:1:1"

    def __str__(self) -> str:
        lights = ", ".join(self.lights)
        return f"{self.formula_name} at most {self.limit:g} under {lights} at {self.observer}°"


def given(settings: QcSettings) -> dict[str, Any]:
    """Return the parts of a tolerance that the settings name."""
    parts = settings.model_dump(include=set(Tolerance._fields), exclude_none=True)
    if settings.lights:
        parts["lights"] = list(dict.fromkeys(map(standard_light, settings.lights)))
    return parts


def tolerance_of(parts: dict[str, Any]) -> Tolerance:
    """Fill in the defaults."""
    tolerance = Tolerance(**{name: parts[name] for name in Tolerance._fields if name in parts})
    return tolerance._replace(lights=tuple(tolerance.lights))


def in_force(loads: Iterable[Run]) -> Tolerance:
    """Each part stays as it was last given, so a load without options never loosens a limit."""
    return tolerance_of({name: part for run in loads for name, part in run.settings.items()})
