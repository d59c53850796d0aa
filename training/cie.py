"""Write the CIE's observers and illuminants into the package: `python -m training.cie`.

They come from colour-science, which takes seconds to import and so is not needed at run time.
"""

import re
from pathlib import Path

import colour
import numpy as np

TARGET = Path(__file__).parents[1] / "src/dyelot/spectral/spectra/cie.npz"
NANOMETRES = np.arange(360, 781)
OBSERVERS = {
    "2": "CIE 1931 2 Degree Standard Observer",
    "10": "CIE 1964 10 Degree Standard Observer",
}


def main() -> None:
    """Save the CIE tables at 1 nm steps, interpolating illuminants linearly as the CIE advises."""
    tables = {
        f"observer {name}": colour.MSDS_CMFS[key][NANOMETRES] for name, key in OBSERVERS.items()
    }
    for name, light in colour.SDS_ILLUMINANTS.items():
        if re.fullmatch(r"[ABCE]|D\d\d|FL\d+|LED-.*", name):
            tables[name] = np.interp(NANOMETRES, light.wavelengths, light.values)
    np.savez_compressed(
        TARGET, **{name: table.astype(np.float32) for name, table in tables.items()}
    )


if __name__ == "__main__":
    main()
