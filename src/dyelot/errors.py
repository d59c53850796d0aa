"""The errors that dyelot raises on purpose. Their messages are written for users."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum

from dyelot.io.urls import redact_text


@dataclass(frozen=True)
class Failure:
    """Some things that failed for the same reason in one run."""

    subject: str
    """What they are, in the plural: "photos", "batches" or "steps"."""
    reason: str
    count: int
    example: str


class DyelotError(Exception):
    """Work that could not be done."""

    exit_status = 1
    failures: Sequence[Failure] = ()
    """If the error stands for many failures, their counts by reason."""

    def __init__(self, *details: object) -> None:
        # A `Reason` is a text too, but must stay what it is.
        super().__init__(*(redact_text(d) if type(d) is str else d for d in details))


class InputError(DyelotError, ValueError):
    """A wrong call, or input that was refused. Nothing was changed."""

    exit_status = 2


class NetworkError(DyelotError):
    """A web server or object storage could not be used, for a reason that may be temporary."""


class StoreBusyError(DyelotError):
    """Another run is writing to the store."""


class DamagedStoreError(DyelotError):
    """Files of the store are missing or altered."""


class Reason(StrEnum):
    """Why a photo has no palette: the values of `images.reason`."""

    NO_IMAGE = "no_image"
    MISSING = "missing"
    UNREADABLE = "unreadable"
    EMPTY = "empty"
    NOT_AN_IMAGE = "not_an_image"
    UNSUPPORTED = "unsupported"
    TRUNCATED = "truncated"
    CORRUPT = "corrupt"
    TOO_LARGE = "too_large"
    TRANSPARENT = "transparent"
    CRASHED = "crashed"
    TIMEOUT = "timeout"
    REFUSED = "refused"
    UNREACHABLE = "unreachable"
    HTTP_ERROR = "http_error"


class PhotoError(DyelotError):
    """One photo cannot be used."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = redact_text(detail)

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return the sentence that follows "unknown X": the nearest choice, else all of them."""
    known = list(choices)
    folded = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(word.casefold(), folded, n=1):
        return f"Did you mean {folded[nearest[0]]!r}?"
    return f"Choose from: {', '.join(known)}."


def refuse_windows() -> None:
    """A store's commits and the worker processes rely on POSIX."""
    if sys.platform == "win32":
        raise DyelotError(
            "this writes to a store or runs a flow, which needs Linux or macOS. On Windows, use "
            "WSL: https://learn.microsoft.com/windows/wsl/install"
        )
