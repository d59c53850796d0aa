"""A lab's file that is exported whole each night is stored once, and every load still counts."""

import itertools
import shutil

import polars as pl

from dyelot import Settings
from dyelot.pipeline.jobs.undo import undo
from tests.running import command, day, qc, table, write
from tests.spectral.lab.mill import NAVY, lab_table_rows, lot, record


def whole_export(folder, night):
    """Write a file with one lot for each night so far, the newest first."""
    lots = "".join(record("Navy", f"n{n}", lot(NAVY, n)) for n in range(night, 0, -1))
    return write(folder / f"{night}.qtx", record("Navy", None, NAVY) + lots)


def private_rows(store, log):
    return pl.read_parquet([*store.glob(f"_private/qc/{log}/*")], glob=False).height


def test_the_store_grows_with_new_batches_only(tmp_path, store):
    for night in range(1, 13):
        summary = qc(whole_export(tmp_path, night), store, date=night)
    qc(whole_export(tmp_path, 12), store, date=12)
    assert (private_rows(store, "records"), private_rows(store, "repeats")) == (13, 12)
    assert (summary.computed, summary.reused) == (1, 12)
    assert summary.facts["Verdicts"].startswith("12 batches")
    assert table(store, "standards")["date"].to_list() == [day(12)]
    assert dict(table(store, "batches")["batch", "date"].rows())["n3"] == day(3)


def test_the_order_of_loading_does_not_matter(tmp_path):
    results = []
    for number, nights in enumerate(itertools.permutations([1, 2, 3])):
        for night in nights:
            qc(whole_export(tmp_path, night), tmp_path / f"store{number}", date=night)
        results.append(lab_table_rows(tmp_path / f"store{number}"))
    assert results == results[:1] * 6


def test_a_batch_stays_until_every_load_that_has_it_is_undone(tmp_path, store):
    first, second, third = (qc(whole_export(tmp_path, n), store, date=n) for n in (1, 2, 3))

    def dates_after_undoing(summary):
        undo(summary.run_id, Settings(store=store))
        return dict(table(store, "batches")["batch", "date"].rows())

    assert dates_after_undoing(first) == {"n1": day(2), "n2": day(2), "n3": day(3)}
    for name in ("batches", "standards"):
        assert not table(store, name)["file"].str.ends_with("1.qtx").any()
    assert dates_after_undoing(third) == {"n1": day(2), "n2": day(2)}
    assert table(store, "standards")["date"].to_list() == [day(2)]
    assert dates_after_undoing(second) == {}


def test_repair_notices_the_loss_of_records_that_only_an_undone_load_stored(tmp_path, store):
    first = qc(whole_export(tmp_path, 2), store, date=1)
    qc(whole_export(tmp_path, 2), store, date=2)
    undo(first.run_id, Settings(store=store))
    before = lab_table_rows(store)
    shutil.rmtree(store / "_private/qc/records")
    command("repair", "--store", store)
    assert lab_table_rows(store) == before
