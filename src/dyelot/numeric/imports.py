"""Find the dyelot modules that a source file imports, directly or indirectly.

This runs whenever a module with numba kernels is imported, so it uses a regular expression. Parsing
would take many times as long. A test checks the regular expression against Python's parser on every
module of dyelot.
"""

import os
import re
import zlib
from functools import cache

_IMPORT_ROOT = os.path.dirname(
    os.path.dirname(os.path.dirname(__file__))
)  # the folder above dyelot
_IMPORT_STATEMENT = re.compile(
    r"\n *(?:from|import) (?P<module>dyelot\b[\w.]*)(?: import (?P<names>\([^)]*\)|.*))?"
)


@cache
def _read_source(file: str) -> str:
    with open(file, encoding="utf-8", errors="replace") as opened:
        return opened.read()


@cache
def _module_file(module: str) -> str | None:
    """Return the source file of a dotted module name, or None if there is no such module."""
    stem = os.path.join(_IMPORT_ROOT, *module.split("."))
    for file in (f"{stem}.py", os.path.join(stem, "__init__.py")):
        if os.path.isfile(file):
            return file
    return None


@cache
def direct_imports(file: str) -> frozenset[str]:
    """Return the source files of the dyelot modules that `file` imports directly."""
    files = []
    for statement in _IMPORT_STATEMENT.finditer("\n" + _read_source(file)):
        module = statement["module"]
        module_file = _module_file(module)
        files.append(module_file)
        if module_file and module_file.endswith("__init__.py"):  # names may be submodules
            names = re.findall(r"\w+", statement["names"] or "")
            files.extend(_module_file(f"{module}.{name}") for name in names)
    return frozenset(path for path in files if path)


@cache
def imports_checksum(file: str) -> int:
    """Return a CRC-32 of the source of every dyelot module that `file` imports, at any depth."""
    dependencies: set[str] = set()
    unvisited = [file]
    while unvisited:
        new = direct_imports(unvisited.pop()) - dependencies
        dependencies |= new
        unvisited.extend(new)
    return zlib.crc32("".join(map(_read_source, sorted(dependencies))).encode())
