"""Use the user's Prefect server, or else start one for as long as it is needed.

Prefect's own stand-in, the ephemeral server, starts slowly, loses the last of a run's history
and outlives `kill -9`. Ours listens on loopback, behind a password that only this run knows.
"""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import dyelot.tasks  # noqa: F401  (turns Prefect's analytics off)
from dyelot.errors import DyelotError
from dyelot.files import home

_SETTLE_SECONDS = 5  # the longest wait for the server to record the last task runs


@dataclass
class Server:
    """A server that may still be starting. Without a `process`, it is the user's."""

    process: subprocess.Popen[bytes] | None = None
    url: str = ""
    password: str = ""

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Wait until the server answers, and send flows to it."""
        from prefect.settings import get_current_settings, temporary_settings

        if get_current_settings().api.url or self.process is None:  # also set by a profile
            self.stop()
            _check_reachable()
            yield
            return
        os.environ["no_proxy"] = ",".join(
            filter(None, ["127.0.0.1", os.environ.get("no_proxy") or os.environ.get("NO_PROXY")])
        )
        assert self.process.stdout is not None
        if not self.process.stdout.readline():
            raise DyelotError(f"Prefect's server did not start. See {home() / 'server.log'}.")
        updates = {
            "PREFECT_API_URL": self.url,
            "PREFECT_API_AUTH_STRING": self.password,
            "PREFECT_CLIENT_CSRF_SUPPORT_ENABLED": False,
            "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": False,
        }
        with temporary_settings(updates):  # type: ignore[arg-type]
            try:
                yield
            finally:
                with suppress(Exception):  # history is worth a wait, but never an error
                    _settle()

    def stop(self) -> None:
        """End the server, if it is ours. SQLite needs no notice."""
        if self.process is not None:
            with self.process:
                self.process.kill()
            self.process = None


@contextmanager
def starting_server() -> Iterator[Server]:
    """Start a server in the background, unless the environment names one."""
    server = Server() if os.environ.get("PREFECT_API_URL") else _spawn()
    try:
        yield server
    finally:
        server.stop()


@contextmanager
def prefect_server() -> Iterator[None]:
    """Give the flows called in this block the user's Prefect server, or else a private one."""
    with starting_server() as server, server.connected():
        yield


def _spawn() -> Server:
    password = f"dyelot:{secrets.token_urlsafe(24)}"
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("PREFECT_") or "ANALYTICS" in name
    }
    environment["PREFECT_SERVER_API_AUTH_STRING"] = password
    with socket.create_server(("127.0.0.1", 0)) as port, (home() / "server.log").open("wb") as log:
        process = subprocess.Popen(
            [
                sys.executable,
                "-m",
                "dyelot.cli.server_process",
                str(port.fileno()),
                str(os.getpid()),
            ],
            pass_fds=[port.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=home(),
            env=environment | {"DYELOT_HOME": str(home())},
            start_new_session=True,
        )
        return Server(process, f"http://127.0.0.1:{port.getsockname()[1]}/api", password)


def _check_reachable() -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        try:
            client.read_flows(limit=1)
        except Exception as error:
            raise DyelotError(
                f"cannot use the Prefect server at {client.api_url.copy_with(userinfo=b'')}: "
                f"{str(error).splitlines()[0]}. Start it, or unset PREFECT_API_URL."
            ) from None


def _settle() -> None:
    """Send what is queued, and wait until the server has recorded the last task as ended."""
    from prefect import get_client
    from prefect.client.schemas.sorting import TaskRunSort
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=_SETTLE_SECONDS)
    EventsWorker.drain_all(timeout=_SETTLE_SECONDS)
    deadline = time.monotonic() + _SETTLE_SECONDS
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            time.sleep(0.1)
            newest = client.read_task_runs(sort=TaskRunSort.EXPECTED_START_TIME_DESC, limit=8)
            ours = [run for run in newest if run.flow_run_id == newest[0].flow_run_id]
            if all(run.state and run.state.is_final() for run in ours):
                return
