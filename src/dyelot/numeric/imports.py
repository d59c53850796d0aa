"""Find the modules of dyelot that a source file imports, directly or through others.

This runs whenever a module with kernels is imported, so it searches the text: parsing it would
take many times as long. A test holds the search to Python's parser on every module of dyelot.
"""

import os
import re
import zlib
from functools import cache

_INSTALL = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))  # the folder above dyelot
_IMPORT = re.compile(
    r"\n *(?:from|import) (?P<module>dyelot\b[\w.]*)(?: import (?P<names>\([^)]*\)|.*))?"
)


@cache
def _source(file: str) -> str:
    with open(file, encoding="utf-8", errors="replace") as opened:
        return opened.read()


@cache
def _file_of(module: str) -> str | None:
    stem = os.path.join(_INSTALL, *module.split("."))
    for file in (f"{stem}.py", os.path.join(stem, "__init__.py")):
        if os.path.isfile(file):
            return file
    return None


@cache
def direct_imports(file: str) -> frozenset[str]:
    """Return the files of dyelot that `file` itself imports."""
    files = []
    for statement in _IMPORT.finditer("\n" + _source(file)):
        module = statement["module"]
        home = _file_of(module)
        files.append(home)
        if home and home.endswith("__init__.py"):  # what comes from a package may be a module
            names = re.findall(r"\w+", statement["names"] or "")
            files.extend(_file_of(f"{module}.{name}") for name in names)
    return frozenset(found for found in files if found)


@cache
def imports_checksum(file: str) -> int:
    """Return a number that changes with the text of any module that `file` depends on."""
    reached: set[str] = set()
    waiting = [file]
    while waiting:
        new = direct_imports(waiting.pop()) - reached
        reached |= new
        waiting.extend(new)
    return zlib.crc32("".join(map(_source, sorted(reached))).encode())
