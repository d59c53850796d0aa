"""Windows and macOS, as far as Linux can stand in for them."""

import os
import re
import subprocess
import sys

import pytest

from tests.pictures import RED, write_shirts
from tests.running import command, families, load, sell, write

WITHOUT_POSIX = """
import os, signal, sys
import numba, numpy, onnxruntime, platformdirs, polars, pyarrow, scipy.linalg  # each knows Windows
for name in ("fcntl", "resource", "pwd", "grp", "termios", "prefect", "loky"):
    sys.modules[name] = None
for name in "fork killpg setsid getuid sched_getaffinity O_DIRECTORY O_NOFOLLOW".split():
    delattr(os, name)
for name in "SIGKILL SIGHUP SIGALRM pthread_sigmask".split():
    delattr(signal, name)

import dyelot
from dyelot.cli import main

curves = numpy.random.default_rng(0).uniform(0.1, 0.9, (50, 31))
model = dyelot.SpectralModel().fit(curves, wavelengths=range(400, 701, 10))
assert model.decode(model.encode(curves)).shape == curves.shape
assert dyelot.compare(curves[0], curves[0], range(400, 701, 10)).batches["verdict"][0] == "pass"
assert dyelot.Store(sys.argv[2]).items.collect()["family"].to_list() == ["red"]
sys.argv = ["dyelot", "palette", sys.argv[1]]
main()
"""


def test_what_needs_no_posix(tmp_path, store):
    load(write_shirts(tmp_path / "photos", a=RED), store)
    strict = ["-X", "warn_default_encoding", "-W", "always::EncodingWarning"]
    script = [sys.executable, *strict, "-c", WITHOUT_POSIX, tmp_path / "photos/a.png", store]
    done = subprocess.run(script, capture_output=True, text=True, check=False)
    assert (done.returncode, "red" in done.stdout) == (0, True), done.stderr
    assert not re.search("/dyelot/.*EncodingWarning", done.stderr)  # Windows' default is not UTF-8


@pytest.mark.parametrize(
    "arguments", ["sales s.csv", "report", "repair", "undo x", "serve job.toml"]
)
def test_a_command_that_cannot_run_on_windows_says_to_use_wsl(tmp_path, monkeypatch, arguments):
    sell(write(tmp_path / "s.csv", "date,sku\n2024-01-01,a\n"), tmp_path / "store")
    write(tmp_path / "job.toml", "schedule = '0 2 * * *'\n[sales]\nsource = 's.csv'\n")
    monkeypatch.setattr("dyelot.errors.sys", type("sys", (), {"platform": "win32"}))
    assert "use WSL" in command(*arguments.split(), cwd=tmp_path, status=1)[1]
    command("status", cwd=tmp_path)


def test_a_load_needs_nothing_that_only_linux_has(tmp_path, store, monkeypatch):
    for name in ("sched_getaffinity", "fdatasync", "posix_fadvise", "O_TMPFILE", "pidfd_open"):
        monkeypatch.delattr(os, name, raising=False)
    load(write_shirts(tmp_path / "photos", a=RED), store)
    assert families(store) == {"a": "red"}
