"""The private Prefect server's own process: `python -m` this, with a socket, a parent and `ui`."""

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
from dyelot.tasks.processes import follow_parent

# What a run has no use for, and would wait for at every start.
_LEAN = {
    "REGISTER_BLOCKS_ON_START": "false",
    "MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    "SERVICES_EVENT_PERSISTER_ENABLED": "false",
    "SERVICES_TRIGGERS_ENABLED": "false",
}
# The task run recorder keeps its defaults: Prefect rounds a flush interval under a second down to
# none, and then spins a whole core.


def main(descriptor: int, parent: int, *, ui: bool) -> None:
    """Serve until the parent goes. When ready, print one line: a note for the user, or nothing."""
    follow_parent(parent)
    gc.disable()
    folder = dyelot_home() / "prefect"
    folder.mkdir(exist_ok=True)
    database = PrefectDatabase(folder)
    first_start = FileLock(folder / "migrate.lock")
    first_start.acquire()
    note = ""
    if database.is_damaged():
        note = (
            f"Prefect's history of runs was damaged, and is set aside as {database.set_aside()}. "
            "A new one begins. No store is affected."
        )
    migrated = database.is_migrated()
    if migrated:
        first_start.release()
    _configure(folder, migrate=not migrated, ui=ui)

    def announce() -> None:
        if not migrated:
            database.mark_migrated()
        first_start.release()
        gc.freeze()
        gc.enable()
        print(note, flush=True)
        os.dup2(2, 1)  # nobody reads the pipe from here on

    asyncio.run(_serve(socket.socket(fileno=descriptor), announce, ui=ui))


def _configure(folder: Path, *, migrate: bool, ui: bool) -> None:
    settings = {**_LEAN, "CORS_ALLOWED_ORIGINS": "", "DATABASE_MIGRATE_ON_START": str(migrate)}
    if ui:
        settings |= {
            "UI_API_URL": "/api",
            "UI_STATIC_DIRECTORY": str(folder / "ui"),  # else written into Prefect's own install
            "UI_SHOW_PROMOTIONAL_CONTENT": "false",
            "SERVICES_EVENT_PERSISTER_ENABLED": "true",
        }
    os.environ.update({f"PREFECT_SERVER_{name}": value for name, value in settings.items()})
    os.environ.update(PREFECT_HOME=str(folder), PREFECT_LOGGING_LEVEL="WARNING")


async def _serve(port: socket.socket, on_start: Callable[[], None], *, ui: bool) -> None:
    import uvicorn
    from prefect.server.api.server import create_app  # it reads its settings on import

    server = uvicorn.Server(uvicorn.Config(create_app(ephemeral=not ui), log_level="warning"))
    serving = asyncio.create_task(server.serve([port]))
    while not (server.started or serving.done()):
        await asyncio.sleep(0.005)
    if server.started:
        on_start()
    await serving


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), ui=sys.argv[3] == "ui")
