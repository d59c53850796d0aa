"""No output replaces a source, a config or a store's file, and a refusal leaves no store behind."""

import pytest

import dyelot
from tests.pictures import BLUE, RED, write_shirts
from tests.running import command, load, sell, write

PLAN = ("plan", "--from", "2025-01-01", "--to", "2025-06-30", "--units", 10)


@pytest.fixture
def shop(tmp_path, store):
    """Load a shop from files in its folder, some of them through a pattern."""
    fixes = write(tmp_path / "fixes.csv", "item,colour\na,blue\n")
    load(write(tmp_path / "items.csv", "id,colour\na,red\n"), store, corrections=fixes)
    write(tmp_path / "orders-1.csv", "date,sku,quantity\n2024-01-01,a,50\n2024-06-30,a,50\n")
    sell(tmp_path / "orders-*.csv", store)
    write(tmp_path / "stock-2024-07-01.csv", "sku,on_hand\na,5\n")
    write(tmp_path / "job.toml", '[stock]\nsource = "stock-{date}.csv"\n')
    (tmp_path / "link.csv").symlink_to("orders-1.csv")
    return tmp_path


@pytest.mark.parametrize(
    "name", ["orders-1.csv", "link.csv", "items.csv", "fixes.csv", "stock-2024-07-01.csv"]
)
def test_an_input_is_never_replaced(shop, store, name):
    before = (shop / name).read_bytes()
    arguments = ("--store", store, "--config", shop / "job.toml", "--out", shop / name)
    assert "would replace it" in command(*PLAN, *arguments, status=2)[1]
    assert (shop / name).read_bytes() == before


def test_a_plan_in_python_refuses_too_but_replaces_an_earlier_plan(shop, store):
    made = dyelot.plan(store, "2025-01-01", "2025-06-30", 10)
    with pytest.raises(dyelot.InputError, match="was loaded by a `sales` run"):
        made.save(shop / "orders-1.csv")
    for name in ("plan.csv", "plan.xlsx"):
        made.save(shop / name)
        before = (shop / name).read_bytes()
        dyelot.plan(store, "2025-01-01", "2025-06-30", 77).save(shop / name)
        assert (shop / name).read_bytes() != before
    with pytest.raises(dyelot.InputError, match="is not an earlier plan"):
        made.save(write(shop / "unloaded.csv", "date,sku,units\n2024-07-01,a,1\n"))


def test_a_preview_replaces_an_earlier_preview_but_no_other_picture(tmp_path):
    write_shirts(tmp_path, a=RED, b=BLUE)
    for name in ("sheet.png", "sheet.jpg", "sheet.webp") * 2:
        command("palette", tmp_path / "a.png", "--preview", tmp_path / name)
    said = command("palette", tmp_path / "a.png", "--preview", tmp_path / "b.png", status=2)[1]
    assert "would replace a photo" in said


@pytest.mark.parametrize("name", ["lab.html", "_private/a.html", "items/a.html"])
def test_no_file_of_a_store_is_replaced(shop, store, name):
    said = command("report", "--store", store, "--out", store / name, status=2)[1]
    assert "would break it" in said


@pytest.mark.parametrize("arguments", [("qc", "--limit", 0.5), ("sales", "bad.csv")])
def test_a_refused_command_leaves_no_store_behind(tmp_path, arguments):
    write(tmp_path / "bad.csv", "date,sku\nnever,a\n")
    command(*arguments, "--store", "new", status=2, cwd=tmp_path)
    assert not (tmp_path / "new").exists()
