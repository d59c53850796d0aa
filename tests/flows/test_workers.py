from dyelot import Settings
from dyelot.cli import precompile
from dyelot.tasks.workers import photo_workers
from tests.running import wait_until


def test_a_warm_worker_can_import_scipy():
    with photo_workers(Settings().palette) as workers:
        assert workers.call(eval, "__import__('scipy.special').special.gamma(4)") == 6


def test_later_steps_are_compiled_ahead_once(tmp_path, monkeypatch):
    monkeypatch.setenv("DYELOT_HOME", str(tmp_path))
    monkeypatch.setattr(precompile, "available_cores", lambda: 2)
    job = Settings().override(catalogue={"source": "a"}, sales={"source": "b"})
    with precompile.compiling_ahead(precompile.later_steps(job)):
        wait_until(lambda: list(tmp_path.glob("compiled-*trends*")))
    monkeypatch.setattr(precompile.subprocess, "Popen", None)
    with precompile.compiling_ahead([precompile.TRENDS]):
        assert len(list(tmp_path.glob("compiled-*"))) == 2
