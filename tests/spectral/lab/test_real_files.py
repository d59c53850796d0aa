"""Real files from mills, checked against figures from colour-science, SciPy and the vendors."""

import datetime as dt
from itertools import combinations

import polars as pl
import pytest

from tests.running import qc, table
from tests.spectral.lab.mill import lab_table_rows

# The columns of expected.csv, each with the column of dyelot's that must match it.
COLUMNS_BY_REFERENCE = {
    "de_cmc_2_1": "delta_e_cmc",
    "de00": "delta_e_2000",
    "dL": "delta_l",
    "dC": "delta_c",
    "dH": "delta_h",
    "bat_L": "lab_l",
    "bat_a": "lab_a",
    "bat_b": "lab_b",
    "metamerism_index": "metamerism_additive",
    "mi_multiplicative": "metamerism",
    "strength_sum": "strength",
}
KEY = ["standard", "batch", "measurement"]


@pytest.fixture
def lab(data):
    """The folder of real measurement files from dye mills."""
    return data / "lab"


def differences(store):
    """Return the table `batch_differences`, with each batch's strength, line and time."""
    batches = table(store, "batches").select(*KEY, "strength", "line", "measured")
    return table(store, "batch_differences").join(batches, on=KEY)


@pytest.mark.parametrize(("observer", "lights"), [(10, "D65,A,TL84,F2"), (2, "D65")])
def test_every_difference_matches_the_colour_science_library(lab, store, observer, lights):
    qc([lab / "qtx", lab / "mtf"], store, lights=lights, observer=observer)
    expected = pl.read_csv(lab / "expected.csv", try_parse_dates=True).filter(observer=observer)
    rows = expected.join(
        differences(store),
        left_on=["standard", "batch", "illuminant", "bat_time"],
        right_on=["standard", "batch", "illuminant", "measured"],
        nulls_equal=True,
    )
    assert rows.height == expected.height == 453 * len(lights.split(","))
    for reference, column in COLUMNS_BY_REFERENCE.items():
        assert rows[column].null_count() == rows[reference].null_count()
        assert ((rows[column] - rows[reference]).abs().max() or 0) < 0.005, column


def test_cmc_matches_the_vendors_own_figures(lab, store):
    qc(lab / "mtf", store, lights="D65,A,FL2,FL11")
    vendor = pl.read_csv(lab / "vendor.csv").filter(quantity="de_cmc_2_1")
    rows = vendor.join(differences(store), on=["standard", "batch", "illuminant"])
    assert rows.height == 4
    assert (rows["vendor"] - rows["delta_e_cmc"]).abs().max() < 0.03


def test_verdicts_and_shade_groups_of_a_large_mill_file(lab, store):
    qc(lab / "qtx/Ctmail5.qtx", store)
    batches = table(store, "batches")
    assert (batches.height, batches.filter(verdict="pass").height) == (414, 88)
    assert table(store, "batch_differences").filter(illuminant="D65")["passes"].sum() == 229
    assert batches.filter(line=682)["verdict"].item() == "fail"  # at 1.0009
    rows = pl.read_csv(lab / "shade_groups.csv").join(
        batches, left_on="batch_line", right_on="line"
    )

    def pairs_in_one_group(label):
        """Return every pair of batches of one standard that share a value in column `label`."""
        groups = rows.group_by("standard", label).agg(pl.col("batch_line").sort())["batch_line"]
        return {pair for group in groups for pair in combinations(group, 2)}

    assert rows.height == 406
    assert pairs_in_one_group("shade_group") == pairs_in_one_group("group_at_0_5")
    groups = rows.group_by("standard", "shade_group").agg(pl.len(), pl.first("group_holds"))
    assert groups.filter(pl.col("len") > 1)["group_holds"].value_counts(sort=True).rows() == [
        (True, 80),
        (False, 25),
    ]


def test_duplicate_records_count_once_in_any_order_of_loading(lab, tmp_path):
    names = ["Ctmail5.qtx", "file1.qtx", "file2.qtx", "Ctmail5.qtx"]
    for name in names:
        qc(lab / "qtx" / name, tmp_path / "a", 1)
    assert table(tmp_path / "a", "batches").height == 415
    for name in reversed(names[:3]):
        qc(lab / "qtx" / name, tmp_path / "b", 1)
    assert lab_table_rows(tmp_path / "a") == lab_table_rows(tmp_path / "b")
    qc([lab / "qtx/CTMAIL.QTX", lab / "qtx/CTMAIL3.QTX"], tmp_path / "c")
    assert table(tmp_path / "c", "batches").height == 8


def test_measurement_conditions_are_read_from_real_files(lab, store):
    qc([lab / "qtx", lab / "xrite"], store)
    batches, standards = table(store, "batches"), table(store, "standards")
    (mismatched,) = batches.filter(verdict="not_comparable").to_dicts()
    assert (mismatched["standard"], mismatched["line"], mismatched["cause"][:2]) == (
        "Grey Pantone 28847",
        188,
        "UV",
    )
    assert mismatched["delta_e"] > 0
    assert mismatched["measured"] > dt.datetime(2002, 1, 1)
    xrite_standards = standards.drop_nulls("excluded_curve_id").select(
        "standard", "specular", "family"
    )
    assert xrite_standards.rows() == [
        ("AC382 Pastel Blue", "included", "blue"),
        ("Golden Yellow", "included", "yellow"),
    ]
    assert set(standards.filter(file="next2.qtx")["uv"]) == {"included"}


def test_families_agree_with_the_mills_own_names(lab, store):
    qc(lab, store)
    families = dict(table(store, "standards").select("standard", "family").rows())
    pale_and_dark = {
        "BLACK": "black",
        "MIDNIGHT": "blue",
        "SCHOLAR NAVY": "blue",
        "ICE BLUE#907": "blue",
        "2646 PINK TB": "pink",
        "Yellow Light 33102": "yellow",
        "NEXT136CTV2PALE GREY": "grey",
        "NEXT136CTV2DEEP GREY": "grey",
        "WIN.WHITE 11-0701 ST": "white",
    }
    assert {name: families[name] for name in pale_and_dark} == pale_and_dark
