"""Let a Polars, pandas or Arrow frame stand where a source's location does."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import polars as pl

from dyelot.arguments import PathLike
from dyelot.errors import InputError

_SCHEME = "dataframe://"
_frames_in_use: dict[str, Any] = {}


@runtime_checkable
class ArrowStream(Protocol):
    """A table that can hand over its rows in Arrow's form, as those of most libraries can."""

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object: ...


Source = PathLike | ArrowStream | pl.LazyFrame
"""What a flow can load: a path, a URL or a frame."""


@contextmanager
def frames_as_locations(source: Any) -> Iterator[Any]:
    """Yield a source, or a list of them, with a location in place of each frame.

    The locations hold until the block ends. They keep the rows out of the settings and Prefect.
    """
    with ExitStack() as stack:
        if isinstance(source, list | tuple):
            yield [stack.enter_context(frames_as_locations(entry)) for entry in source]
        elif is_table(source):
            location = _SCHEME + secrets.token_hex(4)
            _frames_in_use[location] = source
            stack.callback(_frames_in_use.pop, location)
            yield location
        else:
            yield source


def is_table(value: object) -> bool:
    """Return whether a value is a Polars, pandas or Arrow frame."""
    return isinstance(value, pl.LazyFrame | ArrowStream)


def is_frame(location: str) -> bool:
    """Return whether a location stands for a frame."""
    return location in _frames_in_use


def scan_frame(location: str) -> pl.LazyFrame:
    """Return the rows of the frame that a location stands for."""
    frame = _frames_in_use[location]
    if isinstance(frame, pl.LazyFrame | pl.DataFrame):
        return frame.lazy()
    try:
        return (_from_pandas(frame) if hasattr(frame, "iloc") else pl.DataFrame(frame)).lazy()
    except (ValueError, TypeError, pl.exceptions.PolarsError) as error:
        raise InputError(f"the data frame cannot be read: {error}") from None


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Convert a pandas frame. A named index is a column, and a column of mixed types is text."""
    from pandas.api.types import infer_dtype

    frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
    mixed = [name for name in frame if infer_dtype(frame[name]) in ("mixed-integer", "period")]
    return pl.from_pandas(frame.astype(dict.fromkeys(mixed, "string")))


def save_rows(rows: pl.LazyFrame, target: Path) -> None:
    """Write rows to a temporary Parquet file, in types that the readers of tables know."""
    columns = []
    for number, dtype in enumerate(rows.collect_schema().dtypes()):
        cell = pl.nth(number)
        if isinstance(dtype, pl.Struct):
            columns.append(cell.struct.json_encode())
        elif dtype not in (pl.Binary, pl.Object, pl.Duration):  # no field is read from these
            columns.append(
                cell.cast(pl.String) if dtype in (pl.Null, pl.Categorical, pl.Enum) else cell
            )
    rows.select(columns).sink_parquet(target, compression="uncompressed", statistics=False)
