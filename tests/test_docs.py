"""The manual's examples run, in the demo's folder, and it names all that it should."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from dyelot import Settings
from dyelot.errors import Reason
from tests.flows.test_deployment import deployed, new_pool
from tests.running import command

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.xdist_group("demo")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(sh|python|toml)", page.read_text())],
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


@pytest.mark.xdist_group("demo")
def test_the_cloud_guide_deploys_its_job_and_queries_a_bucket(
    demo, server, s3, tmp_path, monkeypatch
):
    """The guide's bucket and work pool are replaced by local ones. No image is built."""
    monkeypatch.chdir(tmp_path)
    s3.put(f"{demo}/", f"{s3.bucket}/dyelot/", recursive=True)
    guide = (ROOT / "docs/cloud.md").read_text().replace("example-analytics", s3.bucket)
    guide = guide.replace("--pool containers", f"--pool {new_pool()}")
    Path("warehouse.toml").write_text(re.search(r"```toml\n(.*?)```", guide, re.S)[1])
    exec(re.search(r"```python\n(from prefect.*?)```", guide, re.S)[1])
    outputs = {}
    for block in re.findall(r"```text\n(.*?)```", guide, re.S):
        for line in re.findall(r"(?m)^dyelot ([^>\n]*)", block):
            outputs[line.split()[0]] = "".join(command(*shlex.split(line), env=server))
    assert list(outputs) == ["deploy", "sql", "schema", "status"]
    assert deployed("warehouse").job_variables == {"image": "registry.example/dyelot:0.3"}
    assert "buy more" in outputs["sql"]
    assert f"s3://{s3.bucket}/dyelot/" in outputs["schema"]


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
