"""The errors that dyelot raises on purpose. Their messages are written for users."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum

from dyelot.io.urls import redact_text


@dataclass(frozen=True)
class Failure:
    """A count of the things that failed for the same reason in one run, with one example."""

    subject: str
    """What failed, as a plural noun: "photos", "batches" or "steps"."""
    reason: str
    count: int
    example: str


class DyelotError(Exception):
    """The base class of dyelot's errors, raised when some work could not be done.

    `exit_status` is the status with which the command line exits for this error.
    """

    exit_status = 1
    failures: Sequence[Failure] = ()
    """If the error sums up many failures, their counts by reason."""

    def __init__(self, *details: object) -> None:
        """Create the error, redacting secrets such as tokens in URLs from its message."""
        # Test the exact type: `Reason` is a subclass of `str`, and must not become a plain string.
        super().__init__(
            *(redact_text(detail) if type(detail) is str else detail for detail in details)
        )


class InputError(DyelotError, ValueError):
    """An argument, setting or input file is invalid. Nothing was changed."""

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
    """A photo cannot be used.

    `reason` is the category of the failure, and `detail` explains it for this photo.
    """

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = redact_text(detail)

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"


def suggest_choice(word: str, choices: Iterable[str]) -> str:
    """Return a hint for an unknown name: "Did you mean ...?", or else the list of choices.

    The closest choice is found without regard to letter case.
    """
    known = list(choices)
    by_folded_name = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(word.casefold(), by_folded_name, n=1):
        return f"Did you mean {by_folded_name[nearest[0]]!r}?"
    return f"Choose from: {', '.join(known)}."


def refuse_windows() -> None:
    """Raise `DyelotError` on Windows, since commits and worker processes rely on POSIX."""
    if sys.platform == "win32":
        raise DyelotError(
            "writing to a store or running a flow needs Linux or macOS. On Windows, "
            "use WSL: https://learn.microsoft.com/windows/wsl/install"
        )


def match_choice(wanted: str, choices: Sequence[str], noun: str) -> str:
    """Return the choice that a user means, in any letter case, or raise `InputError`."""
    alike = [choice for choice in choices if choice.casefold() == wanted.casefold()]
    if wanted in choices or len(alike) == 1:
        return wanted if wanted in choices else alike[0]
    raise InputError(f"there is no {noun} {wanted!r}. {suggest_choice(wanted, choices)}")
