"""A real Dask scheduler and workers, as processes on loopback."""

import json
import subprocess
import sys
from contextlib import ExitStack, contextmanager

from distributed import Client

from tests.running import wait_until


@contextmanager
def dask_cluster(folder, count, env=None):
    """Yields the scheduler's address and the workers' processes."""
    file, quiet = (
        folder / "scheduler.json",
        {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL},
    )
    common = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        file,
    ]
    with ExitStack() as stack:

        def launch(*arguments):
            process = stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-m", "dask", *arguments, *common],
                    env=env,
                    cwd=folder,
                    **quiet,
                )
            )
            stack.callback(process.kill)
            return process

        launch("scheduler", "--port", "0")
        workers = [launch("worker", "--nthreads", "1", "--no-nanny") for _ in range(count)]
        wait_until(lambda: file.exists() and file.read_text().strip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with Client(address) as client:
            client.wait_for_workers(count, 60)
        yield address, workers
