"""A photo server on loopback with 50 ms of latency: `python -m benchmarks.slow_server FOLDER`."""

import asyncio
import socket
import sys
from pathlib import Path

from aiohttp import web


def main(folder: Path) -> None:
    """Print the port, and serve the folder's photos by number. `/bodies` counts those sent."""
    photos, sent = [path.read_bytes() for path in sorted(folder.iterdir())], [0]

    async def photo(request: web.Request) -> web.Response:
        await asyncio.sleep(0.05)
        if request.headers.get("If-None-Match") == '"1"':
            return web.Response(status=304)
        sent[0] += 1
        return web.Response(body=photos[int(request.match_info["n"])], headers={"ETag": '"1"'})

    async def bodies(request: web.Request) -> web.Response:
        return web.Response(text=str(sent[0]))

    app = web.Application()
    app.add_routes([web.get("/bodies", bodies), web.get("/{n}.jpg", photo)])
    port = socket.create_server(("127.0.0.1", 0))
    print(port.getsockname()[1], flush=True)
    web.run_app(app, sock=port, print=None, access_log=None)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
