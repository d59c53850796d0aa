"""Use the user's Prefect server, or else start one for as long as it is needed.

Prefect's own stand-in, the ephemeral server, starts slowly, loses the last of a run's history
and outlives `kill -9`. Ours listens on loopback, behind a password that only this run knows.
"""

import logging
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import dyelot.tasks  # noqa: F401  (turns Prefect's analytics off)
from dyelot.errors import DyelotError, InputError, refuse_windows
from dyelot.io.files import dyelot_home
from dyelot.io.proxy_variables import keep_loopback_direct, set_aside_unknown_proxies
from dyelot.io.urls import redact_text

_UI_PORT = 4200
_MAX_FLUSH_SECONDS = 5  # the longest wait for the server to record the last task runs
_POLL_SECONDS = 0.04
_TASK_RUNS_CHECKED = 8
_log = logging.getLogger("dyelot")


@dataclass
class Server:
    """A server that may still be starting. Without a `process`, it is the user's."""

    process: subprocess.Popen[bytes] | None = None
    url: str = ""
    password: str = ""
    ui: bool = False

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Wait until the server answers, and send flows to it."""
        from prefect.settings import get_current_settings, temporary_settings

        if get_current_settings().api.url or self.process is None:  # also set by a profile
            self.stop()
            check_reachable()
            yield
            return
        self.wait()
        with temporary_settings(self.environment()):  # type: ignore[arg-type]
            try:
                yield
            finally:
                try:
                    flush_history()
                except Exception as error:  # history is worth a wait, but never a failed run
                    _log.warning("Prefect's history may lack the end of this run: %r", error)

    def environment(self) -> dict[str, str]:
        """Return the variables that send a client to this server."""
        if self.process is None:
            return {}
        return {
            "PREFECT_API_URL": self.url,
            "PREFECT_API_AUTH_STRING": self.password,
            "PREFECT_CLIENT_CSRF_SUPPORT_ENABLED": "false",
            "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false",
        }

    def description(self) -> str:
        """Say where the UI is. The password itself stays out of logs."""
        where = f"Prefect's UI: {redact_text(self.url).removesuffix('/api')}"
        return f"{where} (the password is in {_password_file()})" if self.process else where

    def revive(self) -> None:
        """Start our server again, on its port, if it has died."""
        if self.process is not None and self.process.poll() is not None:
            self.stop()
            self.process = _spawn(self.password, urlsplit(self.url).port or 0, ui=self.ui).process
            self.wait()

    def wait(self) -> None:
        """Return when our server answers."""
        assert self.process is not None
        assert self.process.stdout is not None
        line = self.process.stdout.readline()
        if not line:
            raise DyelotError(
                f"Prefect's server did not start. See {dyelot_home() / 'server.log'}."
            )
        if note := line.decode(errors="replace").strip():
            _log.warning(note)

    def stop(self) -> None:
        """End the server, if it is ours. SQLite needs no notice."""
        if self.process is not None:
            with self.process:
                self.process.kill()
            self.process = None


@contextmanager
def starting_server() -> Iterator[Server]:
    """Start a server in the background, unless the environment names one."""
    _prepare()
    server = Server() if os.environ.get("PREFECT_API_URL") else _spawn(_new_password())
    try:
        yield server
    finally:
        server.stop()


@contextmanager
def prefect_server() -> Iterator[None]:
    """Give the flows called in this block the user's Prefect server, or else a private one."""
    with starting_server() as server, server.connected():
        yield


@contextmanager
def serving(port: int | None) -> Iterator[Server]:
    """Yield the user's server, or ours with its UI, once it answers."""
    from prefect.settings import get_current_settings

    _prepare()
    configured = get_current_settings()
    if configured.api.url:
        check_reachable()
        yield Server(url=configured.ui_url or configured.api.url)
        return
    password = _ui_password()
    try:
        server = _spawn(password, _UI_PORT if port is None else port, ui=True)
    except OSError as error:
        if port is not None:
            raise InputError(f"--port {port}: {error.strerror}") from None
        server = _spawn(password, ui=True)
    try:
        server.wait()
        yield server
    finally:
        server.stop()


def _prepare() -> None:
    refuse_windows()
    keep_loopback_direct()
    set_aside_unknown_proxies()
    if (bundle := os.environ.get("SSL_CERT_FILE")) and not os.path.isfile(bundle):
        raise InputError(f"SSL_CERT_FILE names {bundle}, which is no file of certificates")


def _password_file() -> Path:
    return dyelot_home() / "ui-password"


def _ui_password() -> str:
    """Keep one password from run to run, so that a browser can remember it."""
    file = _password_file()
    if not file.exists():
        file.touch(mode=0o600)
        file.write_text(_new_password())
    return os.environ.get("PREFECT_SERVER_API_AUTH_STRING") or file.read_text().strip()


def _new_password() -> str:
    return f"dyelot:{secrets.token_urlsafe(24)}"


def _spawn(password: str, number: int = 0, *, ui: bool = False) -> Server:
    """Start a server on the port with that number, or on any free one."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("PREFECT_") or "ANALYTICS" in name
    }
    environment["PREFECT_SERVER_API_AUTH_STRING"] = password
    with (
        socket.create_server(("127.0.0.1", number)) as port,
        (dyelot_home() / "server.log").open("wb") as log,
    ):
        process = subprocess.Popen(
            [
                sys.executable,
                "-m",
                "dyelot.cli.server_process",
                str(port.fileno()),
                str(os.getpid()),
                "ui" if ui else "api",
            ],
            pass_fds=[port.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=dyelot_home(),
            env=environment | {"DYELOT_HOME": str(dyelot_home())},
            start_new_session=True,
        )
        return Server(process, f"http://127.0.0.1:{port.getsockname()[1]}/api", password, ui)


def check_reachable() -> None:
    """Raise if the server that the settings name does not answer."""
    from prefect import get_client

    _prepare()
    with get_client(sync_client=True) as client:
        try:
            client.read_flows(limit=1)
        except Exception as error:
            raise DyelotError(
                f"cannot use the Prefect server at {client.api_url.copy_with(userinfo=b'')}: "
                f"{str(error).splitlines()[0]}. Start it, or unset PREFECT_API_URL."
            ) from None


def flush_history() -> None:
    """Send the queued logs and events, and wait until the server has recorded the last task.

    The server records task runs some time after it receives their events. It has caught up when
    the newest task runs have all ended, and no other has appeared since the previous look.
    """
    from prefect import get_client
    from prefect.client.schemas.sorting import TaskRunSort
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogHandler

    APILogHandler().flush()
    EventsWorker.drain_all(timeout=_MAX_FLUSH_SECONDS)  # events have no public way to be flushed
    deadline = time.monotonic() + _MAX_FLUSH_SECONDS
    previous_ids = None
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            newest = client.read_task_runs(
                sort=TaskRunSort.EXPECTED_START_TIME_DESC, limit=_TASK_RUNS_CHECKED
            )
            of_last_flow = [run for run in newest if run.flow_run_id == newest[0].flow_run_id]
            have_ended = all(run.state and run.state.is_final() for run in of_last_flow)
            ids = [run.id for run in newest]
            if have_ended and ids == previous_ids:
                return
            previous_ids = ids
