"""Fill in the secrets that a source's URL names, so that no config or deployment holds them."""

import os
import re
from pkgutil import resolve_name

from dyelot.errors import InputError
from dyelot.io.urls import SECRET_PLACEHOLDER

# It is given by name, because the library must not import Prefect.
_READ_SECRET_BLOCK = "dyelot.tasks.secret_blocks:read_secret_block"


def fill_secrets(text: str) -> str:
    """Replace `${NAME}` with an environment variable, and `${secret:NAME}` with a Secret block."""
    return SECRET_PLACEHOLDER.sub(_secret, text)


def _secret(placeholder: re.Match[str]) -> str:
    name = placeholder["name"]
    if placeholder["block"]:
        return str(resolve_name(_READ_SECRET_BLOCK)(name))
    if name not in os.environ:
        raise InputError(f"a source names the environment variable {name}, which is not set")
    return os.environ[name]
