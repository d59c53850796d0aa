"""The colour tolerance that decides whether a batch passes: formula, limit and illuminants."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from dyelot.settings import QcSettings
from dyelot.spectral.spectra.colorimetry import canonical_illuminant
from dyelot.store.ledger import Run

DAYLIGHT = "D65"
"""The reference illuminant for metamerism, and the one under which shade groups are formed."""


class Tolerance(NamedTuple):
    """How far a batch may differ from its standard. Most textile buyers use the defaults."""

    formula: str = "cmc"
    """The colour-difference formula: `cmc` or `ciede2000`."""
    ratio: str = "2:1"
    """The CMC formula's lightness and chroma weights, l:c."""
    limit: float = 1.0
    """The largest dE that passes."""
    lights: tuple[str, ...] = (DAYLIGHT, "A", "FL11")
    """The illuminants. A batch must pass under all of them."""
    observer: int = 10
    """The CIE standard observer, in degrees."""
    group_within: float = 0.5
    """The largest distance, in CMC units, between two batches of one shade group."""

    light_names: tuple[tuple[str, str], ...] = ()
    """Pairs of an illuminant's CIE name and the user's name for it, such as FL11 and TL84."""

    @property
    def shown_lights(self) -> list[str]:
        """The illuminants, under the names that the user gave."""
        return [dict(self.light_names).get(light, light) for light in self.lights]

    def describe(self) -> str:
        """Describe the tolerance with the user's names for the lights. `str` has the CIE's."""
        return str(self._replace(lights=tuple(self.shown_lights)))

    @property
    def cmc_weights(self) -> tuple[float, float]:
        """The CMC formula's lightness and chroma weights (l, c), parsed from `ratio`."""
        lightness, chroma = self.ratio.split(":")
        return float(lightness), float(chroma)

    @property
    def formula_name(self) -> str:
        """The formula with its weights, as users see it: "CMC 2:1" or "CIEDE2000 1:1:1"."""
        return f"CMC {self.ratio}" if self.formula == "cmc" else "CIEDE2000 1:1:1"

    def __str__(self) -> str:
        lights = ", ".join(self.lights)
        return f"{self.formula_name} at most {self.limit:g} under {lights} at {self.observer}°"


def explicit_tolerance_options(settings: QcSettings) -> dict[str, Any]:
    """Return the fields of `Tolerance` that the user set explicitly, by name.

    Illuminants get their CIE names (TL84 becomes FL11), and duplicates are dropped. `light_names`
    keeps the names as they were given.
    """
    options = settings.model_dump(include=set(Tolerance._fields), exclude_none=True)
    if settings.lights:
        names: dict[str, str] = {}
        for name in settings.lights:
            names.setdefault(canonical_illuminant(name), name.upper())
        options |= {"lights": list(names), "light_names": list(names.items())}
    return options


def make_tolerance(options: dict[str, Any]) -> Tolerance:
    """Build a colour `Tolerance` from a dict of settings, with defaults for missing ones."""
    tolerance = Tolerance(**{name: options[name] for name in Tolerance._fields if name in options})
    return tolerance._replace(
        lights=tuple(tolerance.lights), light_names=tuple(tolerance.light_names)
    )


def tolerance_in_force(loads: Iterable[Run], **changes: Any) -> Tolerance:
    """Return the colour tolerance that applies after some `qc` loads, given oldest first.

    Each setting, such as the limit, keeps its value from the last load that gave it. A setting that
    no load gave has its default. So a load that omits a setting never loosens the tolerance.
    """
    stored = {name: value for run in loads for name, value in run.settings.items()}
    return make_tolerance(stored | changes)
