"""Connect to the user's Prefect server, or else start a private server for as long as needed.

Prefect's own fallback, the ephemeral server, starts slowly, loses the end of a run's history and
survives `kill -9`. The private server is a child process of dyelot. It listens only on the loopback
address, and requires a random password.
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

import dyelot.tasks  # noqa: F401  (turns Prefect's analytics off before Prefect is imported)
from dyelot.errors import DyelotError, InputError, refuse_windows
from dyelot.io.files import dyelot_home
from dyelot.io.proxy_variables import exempt_loopback_from_proxies, hide_unsupported_proxy_settings
from dyelot.io.urls import redact_text

_UI_PORT = 4200
_MAX_FLUSH_SECONDS = 5  # the longest wait for the server to record the last task runs
_POLL_SECONDS = 0.04
_TASK_RUNS_CHECKED = 8  # how many of the newest task runs `flush_history` looks at
_log = logging.getLogger("dyelot")


@dataclass
class Server:
    """A Prefect server: the user's own, or a private one that dyelot runs as a child process.

    `process` is None for the user's server. A private server may still be starting.
    """

    process: subprocess.Popen[bytes] | None = None
    url: str = ""
    password: str = ""
    """The credentials for HTTP basic authentication, as `user:password`."""
    ui: bool = False
    """Whether the private server also serves Prefect's web interface."""

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Wait until this Prefect server answers, and use it for the flows in the `with` block.

        If Prefect's settings name the user's own server, that server is used instead. On leaving
        the block, a private server is given time to record the end of the run.
        """
        from prefect.settings import get_current_settings, temporary_settings

        # A Prefect profile may name a server too, which makes the private server unnecessary.
        if get_current_settings().api.url or self.process is None:
            self.stop()
            check_server_reachable()
            yield
            return
        self.wait_until_ready()
        with temporary_settings(self.environment()):  # type: ignore[arg-type]
            try:
                yield
            finally:
                try:
                    flush_history()
                except Exception as error:  # incomplete history must not fail the run
                    _log.warning(
                        "Prefect's history may lack the end of this run, but the data in the "
                        "store is not affected. The cause was: %r",
                        error,
                    )

    def environment(self) -> dict[str, str]:
        """Return the environment variables that point a Prefect client at dyelot's own server.

        The result is empty for the user's server, which the client's settings already name.
        """
        if self.process is None:
            return {}
        return {
            "PREFECT_API_URL": self.url,
            "PREFECT_API_AUTH_STRING": self.password,
            "PREFECT_CLIENT_CSRF_SUPPORT_ENABLED": "false",
            "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false",
        }

    def describe_ui_address(self) -> str:
        """Return a message with the address of Prefect's web interface.

        For a server that dyelot started, the message names the password's file. It never shows the
        password, because the message may be logged.
        """
        where = f"Prefect's UI: {redact_text(self.url).removesuffix('/api')}"
        return f"{where} (the password is in {_password_file()})" if self.process else where

    def restart_if_dead(self) -> None:
        """If the server process that dyelot started has died, start another on the same port."""
        if self.process is not None and self.process.poll() is not None:
            self.stop()
            self.process = _start_private_server(
                self.password, urlsplit(self.url).port or 0, ui=self.ui
            ).process
            self.wait_until_ready()

    def wait_until_ready(self) -> None:
        """Block until the server process prints its ready line. Raises if it exits instead.

        Any text on that line is a note for the user, and is logged as a warning.
        """
        assert self.process is not None
        assert self.process.stdout is not None
        line = self.process.stdout.readline()
        if not line:
            raise DyelotError(
                "the Prefect server that dyelot starts for its runs did not start. For the cause, "
                f"see {dyelot_home() / 'server.log'}."
            )
        if note := line.decode(errors="replace").strip():
            _log.warning(note)

    def stop(self) -> None:
        """Kill the server process, if dyelot started one. Its SQLite database survives a kill."""
        if self.process is not None:
            with self.process:
                self.process.kill()
            self.process = None


@contextmanager
def starting_server() -> Iterator[Server]:
    """Yield a Prefect server without waiting for it to be ready.

    This is the user's server if `PREFECT_API_URL` is set. Otherwise a temporary server is started
    in the background, and is stopped after the `with` block.
    """
    _prepare_environment()
    server = (
        Server() if os.environ.get("PREFECT_API_URL") else _start_private_server(_new_password())
    )
    try:
        yield server
    finally:
        server.stop()


@contextmanager
def prefect_server() -> Iterator[None]:
    """Run the flows in the `with` block on the user's Prefect server, or on a temporary one."""
    with starting_server() as server, server.connected():
        yield


@contextmanager
def server_with_ui(port: int | None) -> Iterator[Server]:
    """Yield a Prefect server that has a web interface, once the server is ready.

    This is the user's server if Prefect's settings name one. Otherwise a server is started on
    `port`. If `port` is None, it uses 4200, or any free port if 4200 is taken.
    """
    from prefect.settings import get_current_settings

    _prepare_environment()
    prefect_settings = get_current_settings()
    if prefect_settings.api.url:
        check_server_reachable()
        yield Server(url=prefect_settings.ui_url or prefect_settings.api.url)
        return
    password = _read_or_create_ui_password()
    try:
        server = _start_private_server(password, _UI_PORT if port is None else port, ui=True)
    except OSError as error:
        if port is not None:
            raise InputError(
                f"Prefect's web interface cannot use --port {port}: {error.strerror}. Choose "
                "another port."
            ) from None
        server = _start_private_server(password, ui=True)
    try:
        server.wait_until_ready()
        yield server
    finally:
        server.stop()


def _prepare_environment() -> None:
    """Adapt the proxy variables for Prefect's client. Raises on Windows or a bad SSL_CERT_FILE."""
    refuse_windows()
    exempt_loopback_from_proxies()
    hide_unsupported_proxy_settings()
    if (bundle := os.environ.get("SSL_CERT_FILE")) and not os.path.isfile(bundle):
        raise InputError(
            f"the environment variable SSL_CERT_FILE is set to {bundle}, which is not a file. Set "
            "it to a file of CA certificates, or unset it."
        )


def _password_file() -> Path:
    """Return the path of the file that holds the password for Prefect's web interface."""
    return dyelot_home() / "ui-password"


def _read_or_create_ui_password() -> str:
    """Return the password for Prefect's web interface.

    A password is generated once and saved, so that a browser can remember it. The variable
    `PREFECT_SERVER_API_AUTH_STRING` overrides the saved password.
    """
    file = _password_file()
    if not file.exists():
        file.touch(mode=0o600)
        file.write_text(_new_password())
    return os.environ.get("PREFECT_SERVER_API_AUTH_STRING") or file.read_text().strip()


def _new_password() -> str:
    """Return random credentials for HTTP basic authentication, as `user:password`."""
    return f"dyelot:{secrets.token_urlsafe(24)}"


def _start_private_server(password: str, port: int = 0, *, ui: bool = False) -> Server:
    """Start a Prefect server as a child process on 127.0.0.1, without waiting for it.

    A `port` of 0 means any free port. The server ignores the user's `PREFECT_` variables, except
    those for analytics. With `ui`, it also serves Prefect's web interface.
    """
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("PREFECT_") or "ANALYTICS" in name
    }
    environment["PREFECT_SERVER_API_AUTH_STRING"] = password
    with (
        socket.create_server(("127.0.0.1", port)) as listener,
        (dyelot_home() / "server.log").open("wb") as log,
    ):
        process = subprocess.Popen(
            [
                sys.executable,
                "-m",
                "dyelot.cli.server_process",
                str(listener.fileno()),
                str(os.getpid()),
                "ui" if ui else "api",
            ],
            pass_fds=[listener.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=dyelot_home(),
            env=environment | {"DYELOT_HOME": str(dyelot_home())},
            start_new_session=True,
        )
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
        return Server(process, url, password, ui)


def check_server_reachable() -> None:
    """Raise `DyelotError` if the server that Prefect's settings name cannot be queried."""
    from prefect import get_client

    _prepare_environment()
    with get_client(sync_client=True) as client:
        try:
            client.read_flows(limit=1)
        except Exception as error:
            raise DyelotError(
                f"cannot use the Prefect server at {client.api_url.copy_with(userinfo=b'')}: "
                f"{str(error).splitlines()[0]}. Start that server, or unset PREFECT_API_URL so "
                "that dyelot starts a server of its own."
            ) from None


def flush_history() -> None:
    """Send Prefect's queued logs and events, and wait for its server to record the last task.

    The server records task runs some time after it receives their events. It has caught up when the
    newest task runs have all ended, and no other has appeared since the previous poll. The wait
    ends after `_MAX_FLUSH_SECONDS` in any case.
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
