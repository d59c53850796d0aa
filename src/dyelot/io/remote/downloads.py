"""Download photos on a thread of their own, while the caller computes."""

import asyncio
import io
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from dyelot.errors import PhotoError, Reason
from dyelot.io.remote.buckets import filesystem, is_bucket_url
from dyelot.io.remote.http_client import Sink, Web
from dyelot.settings import DownloadSettings

T = TypeVar("T")

MOST_BYTES = 100_000_000
_SWITCH_SECONDS = 0.0005  # each reply waits for the interpreter's lock, by default for up to 5 ms


class Download(NamedTuple):
    """A photo's content, or None if it has not changed, and the stamp to ask with next time."""

    data: bytes | None
    stamp: str
    fresh_days: int | None = None
    """For how long it need not be asked for again, if its host says."""


class Downloader:
    """Shared by all the tasks of a run, so that the limit for each host holds across them."""

    def __init__(self, settings: DownloadSettings) -> None:
        self._settings = settings
        self._connections = settings.connections
        self._web = Web(settings, self._connections)
        self._loop = asyncio.new_event_loop()
        self._threads = ThreadPoolExecutor(self._connections)
        self._thread = threading.Thread(
            target=self._loop.run_forever, name="downloads", daemon=True
        )
        self._thread.start()
        self._switch_interval = sys.getswitchinterval()
        sys.setswitchinterval(min(self._switch_interval, _SWITCH_SECONDS))

    def photo(self, location: str, stamp: str | None = None) -> Future[Download]:
        """Start on a photo. The future raises `PhotoError`."""
        if is_bucket_url(location):
            return self._threads.submit(self._from_bucket, location, stamp)
        return self._submit(self._from_web(location, stamp))

    def file(self, url: str, sink: Sink, most: int, seconds: float) -> None:
        """Fetch one file from the web."""
        self._submit(self._web.get(url, None, sink, most, seconds)).result()

    def close(self) -> None:
        """Stop whatever is under way."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._submit(self._shut()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        sys.setswitchinterval(self._switch_interval)

    def _submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def _shut(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._web.close()

    async def _from_web(self, url: str, stamp: str | None) -> Download:
        body = io.BytesIO()
        found = await self._web.get(url, stamp, rewound(body), MOST_BYTES, self._settings.timeout)
        if found.stamp is None:
            return Download(None, stamp or "", found.fresh_days)
        return Download(body.getvalue(), found.stamp, found.fresh_days)

    def _from_bucket(self, location: str, stamp: str | None) -> Download:
        files, path = filesystem(location, self._settings)
        try:
            about = files.info(path)
            now = str(about.get("ETag") or about.get("etag") or "")
            if now and now == stamp:
                return Download(None, now)
            data = files.cat_file(path) if about["size"] <= MOST_BYTES else None
        except FileNotFoundError:
            raise PhotoError(Reason.MISSING, "there is no such object") from None
        except Exception as error:  # each provider's client has errors of its own
            raise PhotoError(Reason.UNREACHABLE, str(error)) from None
        if data is None:
            raise PhotoError(Reason.TOO_LARGE, f"it is over the limit of {MOST_BYTES / 1e6:.0f} MB")
        return Download(data, now)


def rewound(file: io.BufferedIOBase) -> Sink:
    """Return a sink that starts the file afresh at each attempt."""

    def start() -> Callable[[bytes], object]:
        file.seek(0)
        file.truncate()
        return file.write

    return start
