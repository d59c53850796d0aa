import os
import shutil
import subprocess
import sys
from pathlib import Path

import dyelot


def test_a_read_only_install_compiles_once_and_says_so(tmp_path):
    """A file stands where each cache folder would, which stops even root."""
    shutil.copytree(
        Path(dyelot.__file__).parent,
        tmp_path / "dyelot",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for blocked in ("dyelot/colour/__pycache__", "cache"):
        (tmp_path / blocked).touch()
    script = (
        "from dyelot.colour.spaces import srgb_to_lab; print(round(srgb_to_lab([255] * 3)[0, 0]))"
    )
    env = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    env |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "DYELOT_HOME": str(tmp_path / "home")}
    runs = [
        subprocess.run(
            [sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        for _ in range(2)
    ]
    assert [(run.stdout, "Compiling" in run.stderr) for run in runs] == [
        ("100\n", True),
        ("100\n", False),
    ]
