"""Write the command-line flags that messages suggest, so that they can be pasted into a shell."""

import re
import shlex


def flag(name: str, value: str) -> str:
    """Return a flag with its value in quotation marks, such as `--map 'sku=Item code'`."""
    if "'" not in value:
        return f"--{name} '{value}'"
    if not re.search(r"[$`\\!]", value):
        escaped = value.replace('"', r"\"")
        return f'--{name} "{escaped}"'
    return f"--{name} {shlex.quote(value)}"


def map_flag(field: str, source: str = "") -> str:
    """Return the `--map` flag that reads a field from a heading or from SQL, or leaves it out."""
    return flag("map", f"{field}={source}") if source else f"--map {field}="
