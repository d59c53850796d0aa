"""The manual's examples run, in the demo's folder, and it names all that it should."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from dyelot import Settings
from dyelot.errors import Reason
from tests.running import command

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.xdist_group("demo")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(sh|python)", page.read_text())],
    ids=lambda page: page.name,
)
def test_examples(page, demo, server, tmp_path, monkeypatch):
    shutil.copytree(demo.parent, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```(sh|python|toml)\n(.*?)```", page.read_text(), re.S)
    assert examples
    for language, text in examples:
        if language == "python":
            exec(compile(text, page.name, "exec"), {"__name__": "example"})
        elif language == "toml":
            Settings.parse(tomllib.loads(text))
        else:
            for program, *arguments in (
                shlex.split(line, comments=True) for line in text.splitlines()
            ):
                if program == "dyelot":
                    command(*arguments, env=server)


def test_every_table_column_and_reason_is_explained():
    assert (ROOT / "docs/columns.md").read_text() == command("schema")[0], "run `make docs`"
    assert set(Reason) - set(re.findall(r"`(\w+)`", (ROOT / "docs/tables.md").read_text())) == set()


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
                assert anchor in [
                    re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                    for heading in headings
                ], (
                    page,
                    anchor,
                )
