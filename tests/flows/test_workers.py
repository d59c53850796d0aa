from dyelot import Settings
from dyelot.tasks.photos import photo_workers


def test_a_warm_worker_can_import_scipy():
    with photo_workers(Settings()) as workers:
        assert workers.call(eval, "__import__('scipy.special').special.gamma(4)") == 6
