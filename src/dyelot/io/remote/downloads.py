"""Download photos on a background thread while the caller computes."""

import asyncio
import io
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from dyelot.errors import PhotoError, Reason
from dyelot.io.remote.buckets import filesystem, is_bucket_url
from dyelot.io.remote.http_client import HttpClient, Sink
from dyelot.settings import DownloadSettings

T = TypeVar("T")

MAX_PHOTO_BYTES = 100_000_000
# The download thread must take the GIL for each reply. By default it would wait up to 5 ms for it.
_GIL_SWITCH_INTERVAL_SECONDS = 0.0005


class Download(NamedTuple):
    """The result of downloading one photo."""

    data: bytes | None
    """The photo's bytes, or None if the photo has not changed since the last download."""
    stamp: str
    """The cache validators (ETag, Last-Modified) with which to check for a change next time."""
    fresh_days: int | None = None
    """For how many days the photo may be cached, or None if its server does not say."""


class Downloader:
    """Downloads files from the web and from object storage in the background.

    All the tasks of a run share one instance, so that the connection limit for each host applies to
    the whole run.
    """

    def __init__(self, settings: DownloadSettings) -> None:
        self._settings = settings
        self._connections = settings.connections
        self._client = HttpClient(settings, self._connections)
        self._loop = asyncio.new_event_loop()
        self._bucket_threads = ThreadPoolExecutor(self._connections)
        self._loop_thread = threading.Thread(
            target=self._loop.run_forever, name="downloads", daemon=True
        )
        self._loop_thread.start()
        self._original_switch_interval = sys.getswitchinterval()
        sys.setswitchinterval(min(self._original_switch_interval, _GIL_SWITCH_INTERVAL_SECONDS))

    def start_photo_download(self, location: str, stamp: str | None = None) -> Future[Download]:
        """Start downloading a photo, and return a future that raises `PhotoError` on failure.

        If `stamp` holds the cache validators of an earlier download, an unchanged photo is not
        transferred again.
        """
        if is_bucket_url(location):
            return self._bucket_threads.submit(self._download_from_bucket, location, stamp)
        return self._submit(self._download_from_web(location, stamp))

    def download_file(self, url: str, sink: Sink, max_bytes: int, timeout_seconds: float) -> str:
        """Download one file from the web, and return its cache validators when it is complete.

        `sink` is called for each attempt, and returns the function that receives the bytes.
        """
        download = self._submit(self._client.get(url, None, sink, max_bytes, timeout_seconds))
        return download.result().validators or ""

    def close(self) -> None:
        """Cancel unfinished downloads, close the connections and stop the background thread."""
        self._bucket_threads.shutdown(wait=False, cancel_futures=True)
        self._submit(self._cancel_and_close()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._loop_thread.join()
        self._loop.close()
        sys.setswitchinterval(self._original_switch_interval)

    def _submit(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        """Schedule a coroutine on the background thread's event loop."""
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    async def _cancel_and_close(self) -> None:
        """Cancel every other task on the event loop, and then close the HTTP client."""
        other_tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in other_tasks:
            task.cancel()
        await asyncio.gather(*other_tasks, return_exceptions=True)
        await self._client.close()

    async def _download_from_web(self, url: str, stamp: str | None) -> Download:
        """Download a photo over HTTP, unless it has not changed since the last download.

        `stamp` holds that download's ETag and Last-Modified. An unchanged photo gives no `data`.
        """
        body = io.BytesIO()
        cache_info = await self._client.get(
            url, stamp, overwriting_sink(body), MAX_PHOTO_BYTES, self._settings.timeout
        )
        if cache_info.validators is None:
            return Download(None, stamp or "", cache_info.fresh_days)
        return Download(body.getvalue(), cache_info.validators, cache_info.fresh_days)

    def _download_from_bucket(self, location: str, stamp: str | None) -> Download:
        """Download a photo from object storage, unless its ETag still equals `stamp`."""
        files, path = filesystem(location, self._settings)
        try:
            metadata = files.info(path)
            etag = str(metadata.get("ETag") or metadata.get("etag") or "")
            if etag and etag == stamp:
                return Download(None, etag)
            data = files.cat_file(path) if metadata["size"] <= MAX_PHOTO_BYTES else None
        except FileNotFoundError:
            raise PhotoError(Reason.MISSING, "there is no such object") from None
        except Exception as error:  # each storage provider's client raises different types
            raise PhotoError(Reason.UNREACHABLE, str(error)) from None
        if data is None:
            raise PhotoError(
                Reason.TOO_LARGE, f"it is over the limit of {MAX_PHOTO_BYTES / 1e6:.0f} MB"
            )
        return Download(data, etag)


def overwriting_sink(file: io.BufferedIOBase) -> Sink:
    """Return a download's `sink`: a function that empties `file` and returns its `write` method.

    The sink is called for each download attempt, so a retry does not append to a partial download.
    """

    def start() -> Callable[[bytes], object]:
        """Empty the file for a new download attempt, and return its `write` method."""
        file.seek(0)
        file.truncate()
        return file.write

    return start
