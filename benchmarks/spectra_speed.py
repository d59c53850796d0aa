"""Spectra from file to table, beside a script of Polars, scikit-learn and colour-science."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.inputs import blends, write_spectra
from benchmarks.measuring import DYELOT, last_run_seconds, run, seconds, show
from dyelot import SpectralModel
from tests.curves import NM


def main(data: Path, scratch: Path) -> None:
    """Both are timed past start-up, on two cores, and the better of two runs counts."""
    rows = []
    for count in (1000, 1_000_000):
        source = write_spectra(data, count, scratch / "spectra.csv")
        command = [
            sys.executable,
            "-W",
            "ignore",
            "-m",
            "benchmarks.spectra_script",
            source,
            scratch / "script.parquet",
        ]
        script = min(float(subprocess.check_output(command)) for _ in range(2))
        for method in ("sc-pca", "local"):
            stores = [scratch / f"{count}-{method}-{n}" for n in range(2)]
            costs = [
                run(
                    DYELOT,
                    "spectra",
                    source,
                    "--dataset",
                    "d",
                    "--method",
                    method,
                    "--store",
                    store,
                )
                for store in stores
            ]
            flow, spectra = (
                min(last_run_seconds(store, "spectra") for store in stores),
                np.vstack(list(blends(data, count))),
            )
            model = SpectralModel(wavelengths=NM).set_params(method=method).fit(spectra[:50])
            python = seconds(model.fit_transform, spectra)
            rows.append(
                (
                    f"{count:,}",
                    method,
                    script,
                    flow,
                    flow / script,
                    min(costs).seconds,
                    python,
                    max(c.gigabytes for c in costs),
                )
            )
    show(
        [
            "Spectra",
            "method",
            "script s",
            "flow s",
            "to script",
            "command s",
            "Python, on arrays s",
            "GB",
        ],
        rows,
    )
