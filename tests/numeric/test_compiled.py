"""Compiled kernels are cached on disk, and compiled again when their imports change."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dyelot


@pytest.fixture
def install(tmp_path):
    """A copy of the package with nothing compiled, which a script run in `tmp_path` imports."""
    source = Path(dyelot.__file__).parent
    return shutil.copytree(
        source, tmp_path / "dyelot", ignore=shutil.ignore_patterns("__pycache__")
    )


def run_script(script, folder, **variables):
    """Return what a script prints, and whether it compiled anything."""
    env = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | variables
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout, "Compiling" in done.stderr


def test_a_read_only_install_compiles_once_and_says_so(install, tmp_path):
    """A file is put in place of each cache folder, so that even root cannot write there."""
    for blocked in ("dyelot/colour/__pycache__", "cache"):
        (tmp_path / blocked).touch()
    script = (
        "from dyelot.colour.spaces import srgb_to_lab; print(round(srgb_to_lab([255] * 3)[0, 0]))"
    )
    env = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "DYELOT_HOME": str(tmp_path / "home")}
    assert run_script(script, tmp_path, **env) == ("100\n", True)
    assert run_script(script, tmp_path, **env) == ("100\n", False)


def test_a_changed_constant_two_imports_away_gives_the_new_result(install, tmp_path):
    (install / "far.py").write_text("BASE = 1\n")
    (install / "near.py").write_text("from dyelot.far import BASE\nFACTOR = 2 * BASE\n")
    (install / "scale.py").write_text(
        "from dyelot.near import FACTOR\n"
        "from dyelot.numeric.compiled import kernel\n"
        "@kernel\n"
        "def scale(x): return FACTOR * x\n"
    )
    script = "from dyelot.scale import scale; print(scale(3))"
    assert run_script(script, tmp_path) == ("6\n", True)

    (install / "settings.py").write_text("# a module that the kernel does not import\n")
    assert run_script(script, tmp_path) == ("6\n", False)

    (install / "far.py").write_text("BASE = 10\n")
    assert run_script(script, tmp_path) == ("60\n", True)
