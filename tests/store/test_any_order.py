"""Any order of loads, repeats and undos gives the tables of a clean run of what still stands."""

import tempfile
from pathlib import Path

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from dyelot import Settings
from dyelot.jobs.undo import undo
from tests.pictures import BLUE, GREEN, RED, write_shirts
from tests.running import CATALOGUE_TABLES, load, sell, tables, write

FEEDS, DATES = st.sampled_from(["main", "de"]), st.integers(1, 3)
LISTINGS = st.dictionaries(st.sampled_from("abc"), st.sampled_from("rgb"), min_size=1)
EXPORTS = st.dictionaries(st.integers(1, 3), st.text("abc", min_size=1, max_size=2), min_size=1)


class Loads(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch, self.standing = tempfile.TemporaryDirectory(), []
        self.folder = write_shirts(Path(self.scratch.name), r=RED, g=GREEN, b=BLUE)

    def run(self, store, kind, feed, date, content):
        if kind == "catalogue":
            text = "id,image\n" + "".join(
                f"{item},{photo}.png\n" for item, photo in content.items()
            )
        else:
            lines = (
                f"{order},2024-01-0{order},{sku}\n"
                for order, skus in content.items()
                for sku in skus
            )
            text = "order_id,date,sku\n" + "".join(lines)
        step = load if kind == "catalogue" else sell
        return step(
            write(self.folder / "in.csv", text), self.folder / store, date, feed=feed
        ).run_id

    @rule(
        step=st.tuples(st.just("catalogue"), FEEDS, DATES, LISTINGS)
        | st.tuples(st.just("sales"), FEEDS, DATES, EXPORTS)
    )
    def load(self, step):
        self.standing.append((self.run("store", *step), step))

    @precondition(lambda self: self.standing)
    @rule(which=st.integers(0, 9))
    def repeat(self, which):
        self.load(self.standing[which % len(self.standing)][1])

    @precondition(lambda self: self.standing)
    @rule(which=st.integers(0, 9))
    def take_back(self, which):
        undo(
            self.standing.pop(which % len(self.standing))[0], Settings(store=self.folder / "store")
        )

    def teardown(self):
        with self.scratch:
            steps = sorted((step for _, step in self.standing), key=lambda step: step[2])
            for step in {step[1:3]: step for step in steps if step[0] == "catalogue"}.values():
                self.run("clean", *step)
            orders = {
                (feed, f"{order}"): skus
                for kind, feed, _, content in steps
                if kind == "sales"
                for order, skus in content.items()
            }
            if steps:
                found = tables(self.folder / "store", (*CATALOGUE_TABLES, "sales"))
                sold = sorted((row[0], row[6], row[2]) for row in found.pop("sales"))
                assert sold == sorted(
                    (*order, sku) for order, skus in orders.items() for sku in skus
                )
                assert found == (
                    tables(self.folder / "clean")
                    if (self.folder / "clean").exists()
                    else {name: [] for name in found}
                )


TestLoads = Loads.TestCase
TestLoads.settings = settings(max_examples=12, stateful_step_count=7, phases=[Phase.generate])
