"""Tests of mirroring a store's public tables to another folder."""

import json
import shutil

import pytest

from dyelot import InputError, Store
from dyelot.store.layout import safe_file_stem
from tests.running import sell, write
from tests.store.fixture import unpack_fixture


@pytest.fixture
def load_and_mirror(tmp_path):
    """Return a function that loads a sale into a store, and lists the feeds in the mirror."""

    def run(store, feed="main"):
        source = write(tmp_path / "s.csv", "date,sku\n2024-01-01,a\n")
        sell(source, tmp_path / store, settings={"mirror": tmp_path / "mirror"}, feed=feed)
        return sorted(set(Store(tmp_path / "mirror").sales.collect()["feed"]))

    return run


def file_contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*")}


def test_a_mirror_has_one_owner(load_and_mirror, tmp_path):
    load_and_mirror("ours")
    shutil.copytree(tmp_path / "ours", tmp_path / "copy")
    before = file_contents(tmp_path / "mirror")
    for store, why in (("theirs", "another store"), ("copy", "this store is a copy")):
        with pytest.raises(InputError, match=f"up to date, but were not copied.*{why}"):
            load_and_mirror(store, "web")
    assert file_contents(tmp_path / "mirror") == before
    (tmp_path / "ours").rename(tmp_path / "moved")
    assert load_and_mirror("moved", "till") == ["main", "till"]
    with pytest.raises(InputError, match="another store"):
        load_and_mirror("copy")


def test_a_users_files_in_a_mirror_are_left_untouched(load_and_mirror, tmp_path):
    load_and_mirror("ours")
    mine = write(tmp_path / "mirror/sales/mine.txt", "mine")
    assert load_and_mirror("ours", "till") == ["main", "till"]
    in_the_way = write(mine.with_name(f"{safe_file_stem('web')}.parquet"), "mine")
    with pytest.raises(InputError, match="did not put there"):
        load_and_mirror("ours", "web")
    assert mine.read_text() == in_the_way.read_text() == "mine"


def test_the_mirror_of_an_older_format_keeps_its_owner(load_and_mirror, tmp_path):
    store, copy = unpack_fixture(1, tmp_path), tmp_path / "mirror"
    shutil.copytree(store, copy, ignore=shutil.ignore_patterns("_private"))
    sent = {path.relative_to(copy).as_posix(): "sha1" for path in copy.rglob("*.*")}
    write(copy / "mirror.json", json.dumps(sent))
    with pytest.raises(InputError, match="another store"):
        load_and_mirror("theirs")
    assert load_and_mirror("store", "web") == ["main", "till", "web"]


@pytest.mark.parametrize("content", ['{"mine": "yes"}', '{"last_run": "cut', "3"])
def test_a_foreign_or_damaged_index_is_not_overwritten(load_and_mirror, tmp_path, content):
    index = write(tmp_path / "mirror/mirror.json", content)
    with pytest.raises(InputError, match=r"mirror\.json is damaged"):
        load_and_mirror("ours")
    assert index.read_text() == content


def test_a_truncated_file_is_uploaded_again(load_and_mirror, tmp_path):
    load_and_mirror("ours")
    next((tmp_path / "mirror/sales").iterdir()).write_bytes(b"PAR1")
    assert load_and_mirror("ours", "web") == ["main", "web"]
