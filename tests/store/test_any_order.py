"""A stateful property test of loads, repeated loads and undos in random order.

The tables must equal those of a fresh store that ran, in date order, only the loads that were not
undone.
"""

import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from dyelot import Settings
from dyelot.pipeline.jobs.repair import repair
from dyelot.pipeline.jobs.undo import undo
from dyelot.pipeline.loads import KINDS
from tests.curves import NM, wide
from tests.pictures import BLUE, GREEN, RED, write_shirts
from tests.products.items.test_labels import labelled_shop
from tests.running import (
    CATALOGUE_TABLES,
    calibrate,
    count,
    load,
    qc,
    reduce,
    sell,
    table,
    tables,
    write,
)
from tests.spectral.lab import mill

TABLES = (*CATALOGUE_TABLES, "spectra", "stock", *mill.LAB_TABLES)
CURVES = {"r": NM > 600, "g": abs(NM - 530) < 35, "b": NM < 490}
WORDS = {"r": "red", "g": "green", "b": "blue"}


class Step(NamedTuple):
    """One load: its kind, its feed or dataset, its day number, and a value from `CONTENTS`."""

    kind: str
    series: str
    date: int
    content: Any


SERIES, DATES = st.sampled_from(["main", "de"]), st.integers(1, 3)
COLOURS = st.dictionaries(st.sampled_from("abc"), st.sampled_from("rgb"), min_size=1)
ORDERS = st.dictionaries(st.integers(1, 3), st.text("abc", min_size=1, max_size=2), min_size=1)
CONTENTS = {
    "catalogue": st.tuples(COLOURS, st.none() | COLOURS),  # photos, and corrections
    "spectra": st.tuples(COLOURS, st.booleans()),  # samples, and whether they are appended
    "qc": st.lists(  # standard, batch and colour
        st.tuples(*map(st.sampled_from, ("ab", ["", "x", "y"], "rgb"))), min_size=1, max_size=4
    ),
    "sales": ORDERS,
    "stock": st.dictionaries(  # by day, SKU and location
        st.tuples(
            st.sampled_from(["2023-11-30", "2023-12-01"]), *map(st.sampled_from, ("ab", ["", "x"]))
        ),
        st.integers(-1, 2).map(str),
    ),
    "calibrate": st.booleans(),  # whether it is a reset
}


def test_every_kind_of_load_is_generated():
    assert CONTENTS.keys() == KINDS.keys()


def csv_text(header, rows):
    """Return the text of a CSV file with this header and these rows."""
    return "\n".join([header, *(",".join(row) for row in rows)])


def run_step(folder, store, step):
    """Write a step's input files into `folder`, load them into `store`, and return the summary."""
    source = folder / f"{step.kind}.csv"
    if step.kind == "catalogue":
        photos, fixes = step.content
        write(source, csv_text("id,image", ((item, f"{hue}.png") for item, hue in photos.items())))
        if fixes:
            # The feeds correct different items, since load order would decide between two feeds.
            feed_fixes = [
                (item, WORDS[hue])
                for item, hue in fixes.items()
                if (item < "b") == (step.series == "de")
            ]
            fixes = write(folder / "fixes.csv", csv_text("item,colour", feed_fixes))
        return load(source, store, step.date, feed=step.series, corrections=fixes)
    if step.kind == "spectra":
        samples, append = step.content
        write(
            source, wide([np.where(CURVES[hue], 0.5, 0.04) for hue in samples.values()], [*samples])
        )
        # The datasets never share a date, since load order would decide between them.
        date = 2 * step.date + (step.series == "de")
        return reduce(source, store, date, dataset=step.series, append=append)
    if step.kind == "qc":
        records = (
            mill.record(standard, batch, np.where(CURVES[hue], 50, 4))
            for standard, batch, hue in step.content
        )
        return qc(write(folder / "qc.qtx", "".join(records)), store, step.date)
    if step.kind == "sales":
        sold = ((str(n), f"2024-01-0{n}", sku) for n, skus in step.content.items() for sku in skus)
        return sell(
            write(source, csv_text("order_id,date,sku", sold)), store, step.date, feed=step.series
        )
    if step.kind == "stock":
        counts = ((*key, units) for key, units in step.content.items())
        write(source, csv_text("date,sku,location,on_hand", counts))
        return count(source, store, step.date, feed=step.series)
    return calibrate(store, reset=step.content, words={"lagoon": "green"})


def expected_sales(steps):
    """Return the (feed, order, SKU) lines that should remain: each order's last export wins."""
    orders = {
        (step.series, str(order)): skus
        for step in steps
        if step.kind == "sales"
        for order, skus in step.content.items()
    }
    return sorted((*order, sku) for order, skus in orders.items() for sku in skus)


def comparable_tables(store, names):
    """Leave out the lab's `line`, which is null once the load that first had a record is undone."""
    frames = {name: table(store, name).drop("line", strict=False) for name in names}
    return {name: sorted(frame.rows(), key=repr) for name, frame in frames.items()}


def make_state_machine(initial_store):
    """Return a Hypothesis state machine whose runs each start from a copy of the store `start`."""

    class LoadMachine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.scratch, self.active_loads = tempfile.TemporaryDirectory(), []
            self.folder = write_shirts(Path(self.scratch.name), r=RED, g=GREEN, b=BLUE)
            self.store = shutil.copytree(initial_store, self.folder / "store")

        @rule(kind=st.sampled_from(list(CONTENTS)), series=SERIES, date=DATES, data=st.data())
        def load(self, kind, series, date, data):
            """Load randomly drawn content of one kind into a feed or dataset."""
            self.run(Step(kind, series, date, data.draw(CONTENTS[kind])))

        def run(self, step):
            """Carry out a load, and remember its run so that it can be repeated or undone."""
            self.active_loads.append((run_step(self.folder, self.store, step).run_id, step))

        @precondition(lambda self: self.active_loads)
        @rule(index=st.integers(0, 9))
        def repeat(self, index):
            """Carry out one of the earlier loads again."""
            _, step = self.active_loads[index % len(self.active_loads)]
            self.run(step)

        @precondition(lambda self: self.active_loads)
        @rule(index=st.integers(0, 9))
        def undo_load(self, index):
            run_id, _ = self.active_loads.pop(index % len(self.active_loads))
            undo(run_id, Settings(store=self.store))

        def teardown(self):
            """Compare with a fresh store, before and after `_private/` is lost and repaired."""
            with self.scratch:
                steps = [step for _, step in self.active_loads]
                by_date = sorted((s for s in steps if s.kind != "calibrate"), key=lambda s: s.date)
                last_calibration = [step for step in steps if step.kind == "calibrate"][-1:]
                clean = shutil.copytree(initial_store, self.folder / "clean")
                for step in last_calibration + by_date:
                    run_step(self.folder, clean, step)
                expected = comparable_tables(clean, (*TABLES, "disagreements", "photo_checks"))
                self.check(expected, expected_sales(by_date))
                shutil.rmtree(self.store / "_private")
                repair(Settings(store=self.store))
                self.check(expected, expected_sales(by_date))

        def check(self, expected, sales):
            """Assert that the store has the expected tables and sales lines."""
            assert comparable_tables(self.store, expected) == expected
            assert (
                sorted(table(self.store, "sales").select("feed", "order_id", "sku").rows()) == sales
            )

    return LoadMachine


def test_a_repair_does_not_take_a_corrected_items_spectrum_for_its_photo(tmp_path, store):
    folder = write_shirts(tmp_path, g=GREEN)
    run_step(folder, store, Step("catalogue", "main", 1, ({"c": "g"}, {"c": "g"})))
    run_step(folder, store, Step("spectra", "main", 1, ({"c": "g"}, False)))
    before = tables(store, ["items", "palettes", "photo_checks"])
    shutil.rmtree(store / "_private")
    repair(Settings(store=store))
    assert tables(store, before) == before


@pytest.fixture
def initial_store(tmp_path):
    """Return a store of items with colour labels, from which a calibration can learn."""
    load(labelled_shop(tmp_path / "shop", "Lagoon"), tmp_path / "start", feed="labelled")
    return tmp_path / "start"


def test_any_order_of_loads_and_undos_gives_the_same_tables(initial_store):
    options = settings(max_examples=14, stateful_step_count=9, phases=[Phase.generate])
    run_state_machine_as_test(make_state_machine(initial_store), settings=options)
