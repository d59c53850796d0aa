"""Which family model names a store's photos: the shipped one, or a calibration of it."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.naming.version import naming_version
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer

if TYPE_CHECKING:
    from dyelot.naming.colours import Names

KEPT, NO_GAIN, RESET = "kept", "no gain", "reset"
"""The `outcome` of a calibration, in its run's settings."""


class Namer(NamedTuple):
    """A family model."""

    calibration: int | None = None
    """The number of the run that made it, unless it is the shipped one."""
    weights: Path | None = None

    def name(self, colours: pl.DataFrame) -> "Names":
        """Name whole photos' rows of the colours log, each photo's in order of rank."""
        from dyelot.naming.colours import name_colours  # numba, which most nights can do without
        from dyelot.naming.model import load_weights, shipped

        if self.weights is None:
            weights = shipped()
        else:
            with self.weights.open("rb") as file:
                weights = load_weights(file)
        lab = colours.select("lab_l", "lab_a", "lab_b").to_numpy(order="c", writable=True)
        return name_colours(weights, lab, *evidence_of(colours))


def evidence_of(colours: pl.DataFrame) -> tuple[NDArray[np.float16], NDArray[np.intp]]:
    """Return the evidence of some colours, and the row at which each photo starts or all end."""
    evidence = np.frombuffer(b"".join(colours["evidence"].to_list()), np.float16)
    starts = np.append(np.flatnonzero(colours["rank"].to_numpy() == 1), colours.height)
    return evidence.reshape(colours.height, -1), starts


def calibration_in_force(writer: Writer) -> Run | None:
    """Return the last calibration whose model was kept, unless a later one reset it."""
    for run in reversed(writer.loads("calibrate")):
        if run.settings.get("outcome") == KEPT:
            return run
        if run.settings.get("outcome") == RESET:
            break
    return None


def weights_file(writer: Writer, calibration: Run) -> Path:
    """Return where a calibration keeps its model. That fits only the model that it adjusts."""
    return writer.layout.private / "calibrations" / f"{calibration.number}-{naming_version()}.npz"
