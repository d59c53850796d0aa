"""The child process that runs dyelot's private Prefect server.

It is started as `python -m dyelot.cli.server_process SOCKET_FD PARENT_PID MODE`, where MODE is `ui`
to serve Prefect's web interface as well, or else `api`.
"""

import asyncio
import gc
import os
import socket
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from dyelot.cli.server_database import PrefectDatabase
from dyelot.io.files import dyelot_home
from dyelot.io.processes import exit_with_parent

# Settings that turn off the server features which a run does not need, and which slow every start.
_UNUSED_FEATURES_OFF = {
    "REGISTER_BLOCKS_ON_START": "false",
    "MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    "SERVICES_EVENT_PERSISTER_ENABLED": "false",
    "SERVICES_TRIGGERS_ENABLED": "false",
}
# Do not shorten the flush interval of the task run recorder here. Prefect rounds an interval under
# a second down to zero, and then keeps a whole core busy.


def main(socket_fd: int, parent_pid: int, *, ui: bool) -> None:
    """Run a Prefect server on an inherited socket until the parent process exits.

    The server's database is first replaced if it is damaged, and migrated if necessary. When the
    server is ready, it prints one line for the parent: a note for the user, or an empty line.
    """
    exit_with_parent(parent_pid)
    gc.disable()  # until the server is ready, so that it starts sooner
    folder = dyelot_home() / "prefect"
    folder.mkdir(exist_ok=True)
    database = PrefectDatabase(folder)
    migration_lock = FileLock(folder / "migrate.lock")
    migration_lock.acquire()
    note = ""
    if database.is_damaged():
        note = (
            "Prefect's database of past runs was damaged, and has been set aside as "
            f"{database.set_aside()}. Prefect starts again with an empty history. The data in "
            "your dyelot stores is not affected."
        )
    migrated = database.is_migrated()
    if migrated:
        migration_lock.release()
    _set_server_environment(folder, migrate=not migrated, ui=ui)

    def report_ready() -> None:
        """Finish the start-up, and print the line that the parent process is waiting for."""
        if not migrated:
            database.mark_migrated()
        migration_lock.release()
        gc.freeze()
        gc.enable()
        print(note, flush=True)
        os.dup2(2, 1)  # send stdout to the log, because the parent reads only that one line

    asyncio.run(_serve(socket.socket(fileno=socket_fd), report_ready, ui=ui))


def _set_server_environment(folder: Path, *, migrate: bool, ui: bool) -> None:
    """Set the environment variables that configure a Prefect server with its data in `folder`."""
    settings = {
        **_UNUSED_FEATURES_OFF,
        "CORS_ALLOWED_ORIGINS": "",
        "DATABASE_MIGRATE_ON_START": str(migrate),
    }
    if ui:
        settings |= {
            "UI_API_URL": "/api",
            "UI_STATIC_DIRECTORY": str(folder / "ui"),  # by default, inside Prefect's package
            "UI_SHOW_PROMOTIONAL_CONTENT": "false",
            "SERVICES_EVENT_PERSISTER_ENABLED": "true",
        }
    os.environ.update({f"PREFECT_SERVER_{name}": value for name, value in settings.items()})
    os.environ.update(PREFECT_HOME=str(folder), PREFECT_LOGGING_LEVEL="WARNING")


async def _serve(listener: socket.socket, on_start: Callable[[], None], *, ui: bool) -> None:
    """Serve Prefect's API with uvicorn, and call `on_start` once it accepts requests."""
    import uvicorn
    from prefect.server.api.server import create_app  # reads the environment on import

    server = uvicorn.Server(uvicorn.Config(create_app(ephemeral=not ui), log_level="warning"))
    server_task = asyncio.create_task(server.serve([listener]))
    while not (server.started or server_task.done()):
        await asyncio.sleep(0.005)
    if server.started:
        on_start()
    await server_task


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), ui=sys.argv[3] == "ui")
