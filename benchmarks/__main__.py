"""Run benchmarks by name, or every one of speed, or of accuracy."""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

GROUPS = {
    "speed": (
        "photos",
        "sort_means",
        "flow",
        "readers",
        "spectra_speed",
        "lab",
        "sales_speed",
        "operations",
        "interfaces",
    ),
    "accuracy": (
        "families",
        "masks",
        "shades",
        "garment_paper",
        "spectra_accuracy",
        "trends_accuracy",
        "buying",
    ),
    "long": ("ageing", "million", "ten_million", "cloud", "large_photos", "limits", "soak"),
}
ONE_THREAD = ("photos", "sort_means", "families", "masks", "garment_paper", "spectra_accuracy")
NAMES = [name for group in GROUPS.values() for name in group]


def main() -> None:
    """Give each benchmark a process and a scratch folder of its own."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("names", nargs="*", default="speed", choices=[*GROUPS, *NAMES])
    given = parser.parse_args()
    names = [
        n
        for name in ([given.names] if isinstance(given.names, str) else given.names)
        for n in GROUPS.get(name, [name])
    ]
    if os.environ.get("DYELOT_BENCHMARK"):
        with tempfile.TemporaryDirectory() as scratch:
            importlib.import_module(f"benchmarks.{names[0]}").main(
                given.data.absolute(), Path(scratch)
            )
        return
    for name in names:
        threads = dict.fromkeys(
            ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"] * (name in ONE_THREAD), "1"
        )
        quiet = {
            "DO_NOT_TRACK": "1",
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "PREFECT_LOGGING_LEVEL": "ERROR",
        }
        print(f"## {name}\n", flush=True)
        command = [sys.executable, "-m", "benchmarks", given.data, name]
        subprocess.run(
            command, env=os.environ | threads | quiet | {"DYELOT_BENCHMARK": "1"}, check=True
        )


if __name__ == "__main__":
    main()
