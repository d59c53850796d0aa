"""The private Prefect server's own process: `python -m` this, with a socket, a parent and `ui`."""

import asyncio
import gc
import os
import socket
import sys
from importlib.metadata import version

from filelock import FileLock

from dyelot.files import home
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


def main(descriptor: int, parent: int, ui: int) -> None:
    """Serve until the parent goes, printing a line when ready."""
    follow_parent(parent)
    gc.disable()
    folder = home() / "prefect"
    folder.mkdir(exist_ok=True)
    migrated = folder / f"migrated-{version('prefect')}"
    first_start = FileLock(folder / "migrate.lock")
    first_start.acquire()
    if done := migrated.exists() and (folder / "prefect.db").exists():
        first_start.release()
    settings = {**_LEAN, "CORS_ALLOWED_ORIGINS": "", "DATABASE_MIGRATE_ON_START": str(not done)}
    if ui:  # its static files are otherwise written into Prefect's own install
        settings |= {"UI_API_URL": "/api", "UI_STATIC_DIRECTORY": str(folder / "ui")}
        settings |= {
            "SERVICES_EVENT_PERSISTER_ENABLED": "true",
            "UI_SHOW_PROMOTIONAL_CONTENT": "false",
        }
    os.environ.update({f"PREFECT_SERVER_{name}": value for name, value in settings.items()})
    os.environ.update(PREFECT_HOME=str(folder), PREFECT_LOGGING_LEVEL="WARNING")

    import uvicorn
    from prefect.server.api.server import create_app

    server = uvicorn.Server(uvicorn.Config(create_app(ephemeral=not ui), log_level="warning"))

    async def serve() -> None:
        serving = asyncio.create_task(server.serve([socket.socket(fileno=descriptor)]))
        while not (server.started or serving.done()):
            await asyncio.sleep(0.005)
        if server.started:
            migrated.touch()
            first_start.release()
            gc.freeze()
            gc.enable()
            print("ready", flush=True)
            os.dup2(2, 1)  # nobody reads the pipe from here on
        await serving

    asyncio.run(serve())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:4]))
