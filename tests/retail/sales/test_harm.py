"""No load harms an earlier one."""

import contextlib

import pytest

from dyelot import InputError
from tests.running import sell, table, write

HEAD = "order_id,date,sku,quantity,price\n"
NORTH = HEAD + "1,2026-01-01,A,5,10\n2,2026-01-02,B,5,10\n"
SOUTH = HEAD + "1,2026-01-01,C,1,10\n2,2026-01-02,D,1,10\n"
WHOLE = HEAD + "1,2026-01-01,A,1,10.00\n2,2026-01-01,A,1,20.00\n2,2026-01-01,B,2,149.95\n"


def units(store):
    return table(store, "sales")["quantity"].sum()


@pytest.mark.parametrize(("overlap", "expected"), [("add", 12), ("replace", 2)])
def test_two_tills_that_share_order_numbers(tmp_path, store, overlap, expected):
    sell(write(tmp_path / "north.csv", NORTH), store)
    south = write(tmp_path / "south.csv", SOUTH)
    with pytest.raises(InputError, match=r"two tills.*--feed.*--overlap add"):
        sell(south, store)
    assert units(store) == 10
    sell(south, store, overlap=overlap)
    assert units(store) == expected


def test_tills_that_add_up_still_count_their_own_repeats_once(tmp_path, store):
    sell(write(tmp_path / "north.csv", NORTH), store)
    sell(write(tmp_path / "south.csv", SOUTH), store, overlap="add")
    sell(write(tmp_path / "south.csv", SOUTH + "3,2026-01-02,D,1,10\n"), store, overlap="add")
    sell(write(tmp_path / "north.csv", NORTH + "3,2026-01-02,B,5,10\n"), store)
    assert units(store) == 18


@pytest.mark.parametrize(
    ("cut", "cause"),
    [(WHOLE[:-5], "cut short: its last line"), (WHOLE[: WHOLE.rindex("2,2026")], "a prefix of")],
)
def test_an_export_cut_short_replaces_nothing(tmp_path, store, cut, cause):
    sell(write(tmp_path / "whole.csv", WHOLE), store)
    with pytest.raises(InputError, match=cause):
        sell(write(tmp_path / "cut.csv", cut), store)
    assert table(store, "sales")["revenue"].sum() == pytest.approx(329.9)
    sell(tmp_path / "cut.csv", store, overlap="replace")
    assert table(store, "sales")["revenue"].sum() < 100


def test_no_cut_of_an_export_changes_the_totals(tmp_path, store):
    sell(write(tmp_path / "whole.csv", WHOLE), store)
    for length in range(WHOLE.index("2,2026-01-01,B"), len(WHOLE)):
        with contextlib.suppress(InputError):
            sell(write(tmp_path / "cut.csv", WHOLE[:length]), store)
        assert table(store, "sales")["revenue"].sum() == pytest.approx(329.9), WHOLE[:length]


def test_a_whole_export_mends_one_that_was_cut_short(tmp_path, store):
    sell(write(tmp_path / "cut.csv", WHOLE[:-5]), store)
    sell(write(tmp_path / "whole.csv", WHOLE), store)
    assert table(store, "sales")["revenue"].sum() == pytest.approx(329.9)
