from collections import Counter

import numpy as np
import polars as pl
import pytest

from dyelot.store.shards import distinct_rows, repeated_hashes


@pytest.mark.parametrize("seed", range(20))
def test_duplicates_are_found_as_plain_python_finds_them(seed):
    rng, words = np.random.default_rng(seed), [None, "a", "b", "c"]
    pairs = [(words[i], words[j]) for i, j in rng.integers(4, size=(seed, 2))]
    rows = pl.DataFrame(pairs, {"x": pl.String, "y": pl.String}, orient="row")
    assert distinct_rows(rows, "x", "y").rows() == list(dict.fromkeys(pairs))
    repeated = [value for value, count in Counter(rows["x"].hash()).items() if count > 1]
    assert repeated_hashes(rows.lazy(), "x").to_list() == sorted(repeated)
