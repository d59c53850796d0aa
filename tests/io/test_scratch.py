"""Tests that temporary copies of users' files are always deleted."""

import subprocess
import sys
import tempfile

import pytest

from dyelot.io.scratch import remove_abandoned_folders, scratch_folder
from dyelot.store.writer import open_writer
from tests.web import web_server

KILLED_WHILE_READING = """
import os, sys
from dyelot.io.remote.source_files import fetch_file
from contextlib import ExitStack
from dyelot.settings import DownloadSettings
from dyelot.io.readers.read import open_table
with ExitStack() as cleanup:
    file = fetch_file(sys.argv[1], DownloadSettings(allow_hosts="127.0.0.1"), cleanup)
    with open_table(file.path, len, encoding="cp1252"):
        os.kill(os.getpid(), 9)
"""


@pytest.fixture
def temp_folder(tmp_path, monkeypatch):
    """An empty folder that this process and its children use as the system's temporary folder."""
    (folder := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_the_next_run_deletes_copies_left_by_a_killed_process(temp_folder, store):
    with web_server(lambda request: request.reply(200, b"date,name\n2024-01-01,Doe\n")) as web:
        subprocess.run([sys.executable, "-c", KILLED_WHILE_READING, f"{web.url}/a.csv"])
    assert sum(b"Doe" in path.read_bytes() for path in temp_folder.glob("*/*")) == 2
    (temp_folder / "dyelot-mine").mkdir()
    with open_writer(store):
        assert [path.name for path in temp_folder.iterdir()] == ["dyelot-mine"]


def test_a_folder_in_use_is_left_alone(temp_folder):
    with scratch_folder() as folder:
        remove_abandoned_folders()
        assert folder.stat().st_mode & 0o777 == 0o700
    assert not list(temp_folder.iterdir())
