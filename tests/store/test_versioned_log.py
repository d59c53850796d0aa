"""Tests of the log that stores each version of a small table once."""

import polars as pl

from dyelot.store.versioned_log import VersionedLog
from dyelot.store.writer import open_writer

LOG = VersionedLog("names", {"name": pl.String()})


def test_each_distinct_table_is_stored_once_and_keeps_its_order(store):
    tables = [[f"z{number}", "a", "m"] for number in range(12)]  # enough to be compacted
    with open_writer(store) as writer:
        changes = writer.changes
        versions = [LOG.add(changes, pl.DataFrame({"name": names})) for names in tables * 2]
        assert versions[:12] == versions[12:]
        assert LOG.log.scan(changes).collect().height == 12 * 3
        assert [LOG.read(changes, version)["name"].to_list() for version in versions] == tables * 2
        assert LOG.read(changes, "unknown").is_empty()
