"""Photo workers, and compiling kernels in the background."""

from dyelot import Settings
from dyelot.cli import precompile
from dyelot.photos.palettes.workers import photo_workers
from tests.running import wait_until


def test_a_warm_worker_can_import_scipy():
    with photo_workers(Settings().palette) as workers:
        assert workers.call(eval, "__import__('scipy.special').special.gamma(4)") == 6


def test_the_kernels_of_later_steps_are_precompiled_only_once(tmp_path, monkeypatch):
    monkeypatch.setenv("DYELOT_HOME", str(tmp_path))
    monkeypatch.setattr(precompile, "available_cores", lambda: 2)
    job = Settings().override(catalogue={"source": "a"}, sales={"source": "b"})
    with precompile.precompile_in_background(precompile.modules_to_precompile(job)):
        wait_until(lambda: list(tmp_path.glob("compiled-*trends*")))
    monkeypatch.setattr(precompile.subprocess, "Popen", None)
    with precompile.precompile_in_background([precompile.TRENDS]):
        assert len(list(tmp_path.glob("compiled-*"))) == 2
