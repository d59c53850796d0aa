from concurrent.futures import Future

import pytest

from dyelot.tasks.batches import BatchRunner


class Immediate(BatchRunner):
    """Runs each batch as it is submitted, and counts those whose results have not been taken."""

    running = most = 0

    def _submit(self, task, batch):
        self.running += 1
        self.most = max(self.most, self.running)
        future = Future()
        future.set_result(task(batch))
        return future

    def _result(self, future):
        self.running -= 1
        return future.result()


@pytest.mark.parametrize("count", [0, 1, 2, 3, 7])
def test_workers_stay_busy_while_a_result_is_saved_and_never_exceed_the_limit(count):
    runner = Immediate(2)
    seen = [(result, runner.running) for result in runner.map(str, range(count), 2)]
    assert seen == [(str(n), min(2, count - n - 1)) for n in range(count)]
    assert runner.most == min(2, count)
