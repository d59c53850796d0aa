"""The command line: help, exit statuses, and the `palette` and `status` commands."""

import json
import subprocess
import sys

import pytest
import typer.main

from dyelot.cli.app import app
from dyelot.store.writer import open_writer
from tests.pictures import BLUE, RED, write_shirts
from tests.running import command, load


def test_help_needs_no_slow_imports():
    code = "import sys, dyelot.cli.app; print({'prefect', 'numba', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert "catalogue" in command("--help")[0]


def test_every_command_and_option_has_help():
    for name, subcommand in typer.main.get_command(app).commands.items():
        assert subcommand.help, name
        for parameter in subcommand.params:
            description, _, _ = (parameter.help or "").partition("[default:")
            assert description.strip().endswith("."), (name, parameter.name)


def test_palette_prints_one_json_line_per_photo(tmp_path):
    write_shirts(tmp_path, a=RED)
    out, _ = command("palette", "./a.png", "none.jpg", "--json", cwd=tmp_path)
    good, bad = map(json.loads, out.splitlines())
    assert (good["image"], good["status"], good["family"], good["flags"]) == (
        "./a.png",
        "ok",
        "red",
        [],
    )
    assert set(good["colours"][0]) == {"hex", "lab", "share", "family", "shade", "name"}
    assert (bad["status"], bad["reason"], bad["colours"]) == ("failed", "missing", [])
    assert "#c81e28" in command("palette", "a.png", cwd=tmp_path)[0]
    assert "\\x1b" in command("palette", "\x1b[2J.jpg", status=1)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("catalogue nowhere", "no such file or folder"),
        ("catalogue .", "holds no photos"),
        ("catalogue . --date 31/1/24", "YYYY-MM-DD"),
        ("catalogue . --map sku", "FIELD=COLUMN"),
        ("palette a.jpg --method kmeans", "'dyes', 'wsm' or 'mahalanobis'"),
        ("status", "not a dyelot store"),
    ],
)
def test_invalid_arguments_exit_with_status_2_and_create_no_files(tmp_path, arguments, message):
    assert message in command(*arguments.split(), cwd=tmp_path, status=2)[1]
    assert not list(tmp_path.iterdir())


def test_a_load_fails_with_a_message_while_the_store_is_locked(tmp_path, store):
    photos = write_shirts(tmp_path / "photos", a=RED)
    with open_writer(store):
        assert "another run" in command("catalogue", photos, "--store", store, status=1)[1]


def test_status_counts_items_and_failed_photos(tmp_path, store):
    (write_shirts(tmp_path / "photos", a=RED, b=BLUE) / "c.jpg").touch()
    load(tmp_path / "photos", store)
    status = json.loads(command("status", "--store", store, "--json")[0])
    assert (status["tables"]["items"], status["failures"]) == (3, {"empty": 1})
    assert status["feeds"][0]["newest_date"] == "2024-01-01"
    assert "1 empty" in command("status", "--store", store)[0]
