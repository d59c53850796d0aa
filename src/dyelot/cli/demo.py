"""`dyelot demo`."""


def demo() -> None:
    """Make a synthetic shop, and run everything on it."""
