"""The manual's examples run, in the demo's folder, and it names all that it should."""

import datetime as dt
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import duckdb
import polars as pl
import pytest

from dyelot import Settings, Store
from dyelot.errors import Reason
from tests.flows.test_deployment import deployed, new_pool
from tests.running import command, table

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
    Path("corrections.csv").write_text("item,colour\n0101-1,red\n")  # as the report saves it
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
def test_the_cloud_guide_leads_from_a_warehouse_to_colours_in_a_bucket(
    demo, server, s3, tmp_path, monkeypatch
):
    """The guide's hosts are replaced by local ones, and its year by a week. No image is built."""
    monkeypatch.chdir(tmp_path)
    s3.put(f"{demo.parent}/products.csv", f"{s3.bucket}/exports/products.csv")
    s3.put(f"{demo.parent}/photos/", f"{s3.bucket}/exports/photos/", recursive=True)
    guide = (ROOT / "docs/cloud.md").read_text().replace("example-analytics", s3.bucket)
    guide = guide.replace("--pool containers", f"--pool {new_pool()}")
    guide = guide.replace("--to 2026-01-01", "--to 2025-01-08")
    guide = guide.replace("dyelot run ", "dyelot run --date 2025-01-08 ")
    job = re.search(r"```toml\n(.*?)```", guide, re.S)[1]
    deploy, *others = re.findall(r"(?m)^dyelot ([^>\n]*)", guide.partition("## 3.")[2])

    Path("warehouse.toml").write_text(job)
    exec(re.search(r"```python\n(from prefect.*?)```", guide, re.S)[1])
    command(*shlex.split(deploy), env=server)
    assert deployed("warehouse").job_variables == {"image": "registry.example/dyelot:0.3"}

    lines = table(demo, "sales").select("sku", "quantity", sold_on="date")
    with duckdb.connect("warehouse.duckdb") as warehouse:
        warehouse.from_arrow(lines.to_arrow()).create("order_lines")
    job = re.sub('"postgresql:.*"', '"warehouse.duckdb"', job)
    Path("warehouse.toml").write_text(job)
    outputs = {line.split()[0]: "".join(command(*shlex.split(line), env=server)) for line in others}
    assert list(outputs) == ["backfill", "run", "sql", "schema", "status"]
    assert "black" in outputs["sql"]
    assert f"s3://{s3.bucket}/dyelot/" in outputs["schema"]
    week = lines.filter(pl.col("sold_on").is_between(dt.date(2025, 1, 1), dt.date(2025, 1, 7)))
    sold = Store(f"s3://{s3.bucket}/dyelot").sql("select sum(quantity) from sales").item()
    assert sold == week["quantity"].sum()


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
