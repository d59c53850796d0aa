"""Read a password or a token from one of Prefect's Secret blocks."""

from prefect.blocks.system import Secret
from prefect.settings import get_current_settings

from dyelot.errors import InputError


def read_secret_block(name: str) -> str:
    """Return the value of the Secret block with this name, on the configured Prefect server."""
    advice = "Create it on your Prefect server, and set PREFECT_API_URL to that server."
    missing = InputError(f"a source names the Secret block {name!r}, which was not found. {advice}")
    if not get_current_settings().api.url:
        raise missing
    try:
        return str(Secret.load(name, _sync=True).get())  # type: ignore[call-arg, union-attr]
    except ValueError:
        raise missing from None
