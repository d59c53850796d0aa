"""Measure many photos as the catalogue flow does, but without a store or Prefect."""

import math
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain
from typing import Any, Literal

import polars as pl

from dyelot.arguments import argument_error, as_positive_integer
from dyelot.io.urls import is_url, redact_url
from dyelot.photos.palettes.workers import photo_workers
from dyelot.products.catalogues.fetch_photos import (
    FetchedPhoto,
    fetch_photo_groups,
    open_downloader,
)
from dyelot.products.catalogues.locations import local_path
from dyelot.products.catalogues.measure import MeasureOptions, PhotoLocation, PhotoOutcome
from dyelot.products.catalogues.measure_group import Runner, ThisProcess, measure_group
from dyelot.settings import (
    CatalogueSettings,
    DownloadSettings,
    PaletteMethod,
    PaletteSettings,
    available_cores,
)

PhotoSource = str | os.PathLike[str] | bytes

_MIN_PHOTOS_FOR_WORKERS = 1000  # fewer small photos take less time than starting the workers
_MAX_BATCH_PHOTOS = 256
_COLOUR_FIELDS = {
    "hex": pl.String(),
    **dict.fromkeys(("share", "lab_l", "lab_a", "lab_b"), pl.Float64()),
    **dict.fromkeys(("family", "shade", "name"), pl.String()),
}
_SCHEMA = {
    **dict.fromkeys(("image", "status", "reason", "detail", "family", "shade", "hex"), pl.String()),
    "confidence": pl.Float64(),
    "pattern": pl.String(),
    "multicolour": pl.Boolean(),
    "flags": pl.List(pl.String),
    "colours": pl.List(pl.Struct(_COLOUR_FIELDS)),
}


def extract_palettes(
    photos: Iterable[PhotoSource | None],
    *,
    workers: int | None = None,
    method: PaletteMethod = "dyes",
    colours: int | Literal["auto"] = "auto",
    keep_background: bool = False,
    allow_hosts: Sequence[str] = (),
) -> pl.DataFrame:
    """Return a row with the palette of each photo, in the order of `photos`.

    A photo is a path, a URL, or a file's bytes. `status` is "ok" or "failed", and a failed photo
    has a `reason` and a `detail`. `image` is the path, or the URL without its secrets. The other
    columns are the fields of `Palette`. A row does not depend on the other photos, or on `workers`.

    With one worker, the photos are measured in this process. With more, they are measured in worker
    processes, and a photo that crashes or hangs fails only itself. The default is one worker for
    under 1,000 photos, and otherwise one for each core.

    URLs on a private network are refused unless `allow_hosts` names their host. The remaining
    options are those of `extract_palette`.
    """
    sources = _as_sources(photos)
    palette = PaletteSettings().override(
        method=method, colours=colours, keep_background=keep_background
    )
    downloads = DownloadSettings().override(allow_hosts=allow_hosts)
    if workers is None:
        workers = available_cores() if len(sources) >= _MIN_PHOTOS_FOR_WORKERS else 1
    distinct = [source for source in dict.fromkeys(sources) if source is not None]
    outcomes = _measure(distinct, as_positive_integer(workers, "workers"), palette, downloads)
    outcomes[None] = PhotoOutcome(None, "no_image", "none is given")
    return pl.DataFrame([_as_row(source, outcomes[source]) for source in sources], _SCHEMA)


def _as_sources(photos: Iterable[PhotoSource | None]) -> list[str | bytes | None]:
    """Return each photo as text or bytes. Raises `InputError` if any is of another type."""
    expected = "a list of paths, URLs or byte strings"
    if isinstance(photos, str | bytes) or not isinstance(photos, Iterable):
        raise argument_error("photos", expected, photos)
    sources: list[str | bytes | None] = []
    for photo in photos:
        if isinstance(photo, bytes | bytearray | memoryview):
            sources.append(bytes(photo))
        elif isinstance(photo, str | os.PathLike):
            sources.append(os.fsdecode(photo))
        elif photo is None:
            sources.append(None)
        else:
            raise argument_error("photos", expected, photo)
    return sources


def _measure(
    sources: list[str | bytes], workers: int, palette: PaletteSettings, downloads: DownloadSettings
) -> dict[str | bytes | None, PhotoOutcome]:
    """Return the outcome of each of some distinct photos."""
    options, timeout = MeasureOptions(palette), CatalogueSettings().photo_timeout
    locations = {
        source: PhotoLocation(source, is_remote=is_url(local_path(source)))
        for source in sources
        if isinstance(source, str)
    }
    has_urls = any(photo.is_remote for photo in locations.values())
    outcomes: dict[str | bytes | None, PhotoOutcome] = {}

    def measure_batch(batch: list[str | bytes]) -> None:
        contents = {f"bytes {n}": one for n, one in enumerate(batch) if isinstance(one, bytes)}
        in_memory: list[FetchedPhoto] = [
            (PhotoLocation(name, is_remote=False), data) for name, data in contents.items()
        ]
        named = [locations[one] for one in batch if isinstance(one, str)]
        for group in chain([in_memory], fetch_photo_groups(named, downloader)):
            for photo, outcome in chain.from_iterable(
                measure_group(runner, options, group, timeout)
            ):
                source = contents[photo.location] if group is in_memory else photo.location
                outcomes[source] = outcome

    with ExitStack() as stack:
        threads = ThreadPoolExecutor(workers)
        stack.callback(threads.shutdown, cancel_futures=True)
        downloader = stack.enter_context(open_downloader(downloads, needed=has_urls))
        runner: Runner = (
            stack.enter_context(photo_workers(palette)) if workers > 1 else ThisProcess()
        )
        size = max(min(math.ceil(len(sources) / workers), _MAX_BATCH_PHOTOS), 1)
        batches = [sources[start : start + size] for start in range(0, len(sources), size)]
        list(threads.map(measure_batch, batches))
    return outcomes


def _as_row(source: str | bytes | None, outcome: PhotoOutcome) -> dict[str, Any]:
    image = None
    if isinstance(source, str):
        image = redact_url(source.encode(errors="backslashreplace").decode())
    first = outcome.colours[0] if outcome.colours else outcome
    if first.reason:
        return {"image": image, "status": "failed", "reason": first.reason, "detail": first.detail}
    main = next(colour for colour in outcome.colours if colour.main)
    return main._asdict() | {
        "image": image,
        "status": "ok",
        "flags": (main.flags or "").split(),
        "colours": [
            {name: getattr(colour, name) for name in _COLOUR_FIELDS} for colour in outcome.colours
        ],
    }
