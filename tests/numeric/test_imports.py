"""The regular expression that finds a module's imports misses none of them."""

import ast
from pathlib import Path

import dyelot
from dyelot.numeric.imports import direct_imports

PACKAGE = Path(dyelot.__file__).parent


def module_name(file):
    parts = file.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def parsed_imports(file):
    """Yield each dotted name that a file imports and that may be a module, using `ast`."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file}: a kernel's cache would miss a relative import"
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_search_finds_every_import_that_the_parser_does():
    files = {module_name(file): file for file in PACKAGE.rglob("*.py")}
    for file in files.values():
        expected = {str(files[name]) for name in parsed_imports(file) if name in files}
        assert direct_imports(str(file)) >= expected, file


def test_every_form_of_import_statement_is_found(tmp_path):
    file = tmp_path / "script.py"
    file.write_text(
        "import dyelot.errors as faults\n"
        "from dyelot.photos.masks import (\n    find,\n    regions as gaps,\n)\n"
        "import dyelot_plugin\n"
        "def later():\n    from dyelot.io.files import home\n"
    )
    found = {module_name(Path(name)) for name in direct_imports(str(file))}
    masks = {"dyelot.photos.masks", "dyelot.photos.masks.find", "dyelot.photos.masks.regions"}
    assert found == {"dyelot.errors", "dyelot.io.files", *masks}
