# ruff: noqa: E501  (lines of the test files are kept unbroken)
"""Test the spectra readers on the irregular layouts that instruments and labs write."""

import gzip
import subprocess
import sys

import numpy as np
import pytest
import scipy.io
import tifffile
import xlsxwriter

from dyelot import InputError, Settings, Store
from dyelot.io.readers.numbers import parse_number_line
from dyelot.pipeline.loads.open_load import dry_run
from dyelot.pipeline.loads.spectra import SPECTRA
from dyelot.spectral.spectra.readers import block
from tests.curves import NM, dyed, lines, read, wide
from tests.running import load, reduce, write
from tests.sources import spectra_of

CURVES = dyed(2, seed=3).astype(float).round(5)
A, B = CURVES
A_PERCENT, B_PERCENT = (100 * CURVES).round(3)
DARK_PERCENT = np.full(31, 1.05)  # so low that only a stated unit shows that it is percent


def column_table(*columns, separator=","):
    """Return delimited text in which each argument is one column."""
    return lines(zip(*columns, strict=True), separator)


def wide_table(headings, rows, prefix=""):
    """Return CSV text whose header is `headings` and then each wavelength, after `prefix`."""
    return lines([[*headings, *(f"{prefix}{nm}" for nm in NM)], *rows])


def cgats(fields, rows, prefix="SPECTRAL_NM", keys=""):
    """Return a CGATS file with these fields before its bands, and `keys` as extra header lines."""
    head = " ".join([fields, *(f"{prefix}{nm}" for nm in NM)])
    return f"CGATS.17\n{keys}BEGIN_DATA_FORMAT\n{head}\nEND_DATA_FORMAT\nBEGIN_DATA\n{lines(rows, ' ')}END_DATA\n"


def perkinelmer(unit):
    """Return a PerkinElmer ASCII file of spectrum A, with `unit` as the unit of its values."""
    return f"PE UV   SUBTECH   SPECTRUM   ASCII   PEDS   4.00\n-1\n#GR\nnm\n{unit}\n1.0\n#DATA\n{column_table(NM, A_PERCENT, separator=' ')}"


JCAMP = "##TITLE=navy\n##XUNITS=NANOMETERS\n##YUNITS=REFLECTANCE\n##YFACTOR=0.001\n##FIRSTX=400\n##LASTX=700\n##NPOINTS=31\n"
XYDATA = f"##XYDATA=(X++(Y..Y))\n{lines([[400, *10 * A_PERCENT[:16]], [560, *10 * A_PERCENT[16:]]], ' ')}##END=\n"
CARY = "moss,,1001,,\nWavelength (nm),%R,Wavelength (nm),%R,\n" + column_table(
    NM, A_PERCENT, NM, B_PERCENT, [""] * 31
)
ONE_SPECTRUM, TWO_SPECTRA = (["scan"], [A]), (["a", "b"], CURVES)
# Each case is (the file's text, the expected ids, the expected reflectance factors).
VALID_FILES = {
    "end marker": ("Date: 1; 2\n>>>Begin<<<\n" + column_table(NM, A_PERCENT, separator="\t") + ">>>End<<<\n", *ONE_SPECTRUM),
    "exponents": (column_table([f"{nm:.4E}" for nm in NM], A_PERCENT, separator="\t"), *ONE_SPECTRUM),
    "decimal commas": (column_table(NM / 1, A_PERCENT, separator="\t").replace(".", ","), *ONE_SPECTRUM),
    "spaces and commas": (column_table(NM / 1, A_PERCENT, separator="  ").replace(".", ","), *ONE_SPECTRUM),
    "comma and space": (column_table(NM, A_PERCENT, separator=", "), *ONE_SPECTRUM),
    "setting above": ("Averages:\t10\n" + column_table(NM, A_PERCENT, separator="\t"), *ONE_SPECTRUM),
    "spaced title": ("Lamp warm\nOperator: J Smith\n" + column_table(NM, A_PERCENT, separator=" "), *ONE_SPECTRUM),
    "marker above spaces": (">>>>>Begin Data<<<<<\n" + column_table(NM, A_PERCENT, separator=" "), *ONE_SPECTRUM),
    "stated above": ("Y Units: Reflectance (percentage)\n\n" + column_table(NM / 1000, DARK_PERCENT, separator="\t"), ["scan"], [DARK_PERCENT / 100]),
    "stated with a space": ("Wvl\tRad. (Ref.)\tRad. (Target)\tReflect. %\n" + column_table(NM, NM * 9, B_PERCENT, DARK_PERCENT, separator="\t"), ["scan"], [DARK_PERCENT / 100]),
    "units": ("Wave;Sample;Dark;Reference;Reflectance\n[nm];[counts];[counts];[counts];[%]\n\n" + column_table(NM, 200 * B_PERCENT, [9] * 31, [2e4] * 31, DARK_PERCENT, separator=";"), ["scan"], [DARK_PERCENT / 100]),
    "units under names": ("Wavelength,a,b\nnm,%R,%R\n" + column_table(NM, A_PERCENT, B_PERCENT), *TWO_SPECTRA),
    "names over units": (",a,b\nnm,%R,%R\n" + column_table(NM, A_PERCENT, B_PERCENT), *TWO_SPECTRA),
    "beside radiance": ("nm,Radiance (W/sr/m2/nm),Reflectance\n" + column_table(NM, B, A), *ONE_SPECTRUM),
    "beside K/S": ("nm,a %R,a K/S\n" + column_table(NM, A_PERCENT, B), ["a %R"], [A]),
    "remarks": ("nm,a,b,Remarks\n" + column_table(NM, A, B, ["checked"] * 31), *TWO_SPECTRA),
    "values first": ("Reflectance,Wavelength\n" + column_table(A, NM), *ONE_SPECTRUM),
    "long SCE": ("sample,mode,nm,R\n" + column_table(["a"] * 62, ["SCI"] * 31 + ["SCE"] * 31, [*NM, *NM], [*A, *B]), ["a", "a#SCE"], CURVES),
    "values above": ("nm,a,b\nL*,50,40\na*,1,2\nb*,3,4\nIlluminant,A,A\n" + column_table(NM, A, B), *TWO_SPECTRA),
    "columns of SCE": ("Wavelength,a,a\n,SCI,SCE\n" + column_table(NM, A, B), ["a", "a#SCE"], CURVES),
    "dated rows": (wide_table(["Timestamp", "Sample"], [["09:00", "a", *A], ["09:01", "b", *B]]), *TWO_SPECTRA),
    "long counter": ("id,name,nm,R\n" + column_table([1] * 31, ["a"] * 31, NM, A) + "End of report\n", ["a"], [A]),
    "pixels first": ("Pixel,Wavelength,Reflectance\n" + column_table(range(31), NM, A), *ONE_SPECTRUM),
    "names above pairs": (CARY + "\nmoss,\nY Mode   %R\n\n1001,\n", ["moss", "1001"], CURVES),
    "pairs": ("nm,a,nm,b\n" + column_table(NM, A, NM[::-1], B[::-1]), *TWO_SPECTRA),
    "numbered pairs": ("wavelength,a,wavelength.1,b\n" + column_table(NM, A, NM, B), *TWO_SPECTRA),
    "bare pairs": (column_table(NM, A, NM, B), ["scan 1", "scan 2"], CURVES),
    "shades": ("nm,A,Golden Radiance\n" + column_table(NM, A, B), ["A", "Golden Radiance"], CURVES),
    "counter": (wide_table(["No.", "Date", "Operator name", "Name"], [[7, "2024-03-14", "jo", "a", *A], [9, "2024-03-15", "al", "b", *B]]), *TWO_SPECTRA),
    "ids like wavelengths": (wide([A, B, A, B], ["a", "401", "402", "403"]), ["a", "401", "402", "403"], [A, B, A, B]),
    "wide footer": (wide(CURVES, ["a", "b"]) + "\nExported by the lab\n", *TWO_SPECTRA),
    "wide units": (wide_table(["id"], [["", *["%"] * 31], ["a", *DARK_PERCENT]]), ["a"], [DARK_PERCENT / 100]),
    "statistics": (wide([A, B, A, B], ["a", "b", "Mean", "Std. Dev."]), *TWO_SPECTRA),
    "SCE first": (wide_table(["Name", "Specular"], [["a", "SCE", *A], ["a", "SCI", *B]]), ["a#SCE", "a"], CURVES),
    "rows of K/S": (wide_table(["Name", "Data"], [["a", "%R", *A_PERCENT], ["a", "K/S", *B], ["b", "%R", *B_PERCENT]]), *TWO_SPECTRA),
    "bands of K/S": (wide(np.c_[CURVES * 9, CURVES], ["a", "b"], [f"{q} {nm}" for q in ("K/S", "R") for nm in NM]), *TWO_SPECTRA),
    "CGATS names": (cgats("SAMPLE_ID SAMPLE_NAME", [[1, "a", *A], [2, "b", *B]]), *TWO_SPECTRA),
    "CGATS percent": (cgats("SAMPLE_ID", [["a", *DARK_PERCENT]], "SPECTRAL_PCT"), ["a"], [DARK_PERCENT / 100]),
    "JCAMP": (JCAMP + XYDATA, ["navy"], [A]),
    "PerkinElmer": (perkinelmer("%R"), *ONE_SPECTRUM),
    "SVC": ("/*** Spectra Vista SIG Data ***/\nunits= Radiance, Radiance\ndata= \n" + column_table(NM, NM, NM, A_PERCENT, separator="  "), *ONE_SPECTRUM),
}  # fmt: skip
# Each case is (the file's text, a pattern that the error must match).
INVALID_FILES = {
    "wide K/S": (wide_table(["id"], [["a", *A]], "K/S "), "K/S"),
    "wide absorbance": (wide_table(["id"], [["a", *A]], "Abs_"), "absorbance"),
    "wide title": ("K/S values for lot 7\n" + wide(CURVES), "K/S"),
    "corner": (wide(CURVES).replace("id", "%T"), "transmittance"),
    "column": ("nm,T (%)\n" + column_table(NM, A_PERCENT), "transmittance"),
    "letter": ("nm,A\n" + column_table(NM, A), "absorbance"),
    "suffixes": ("nm,a (K/S),b (K/S)\n" + column_table(NM, A, B), "K/S"),
    "units": ("Wavelength,a\nnm,Abs\n" + column_table(NM, A), "absorbance"),
    "pairs": (CARY.replace("%R", "%T"), "transmittance"),
    "above": ("Measurement mode: Transmission\n" + column_table(NM, A), "transmittance"),
    "percent of another": ("Units: %\nMode: Transmission\n" + column_table(NM, A_PERCENT), "transmittance"),
    "derived": ("Mode: Reflectance\nData: K/S\n" + wide(CURVES), "K/S"),
    "numbered": ("nm,Radiance_1,Radiance_2\n" + column_table(NM, A, B), "radiance"),
    "prefixes": ("nm,K/S a,K/S b\n" + column_table(NM, A, B), "K/S"),
    "abbreviated": ('"Wavelength nm.","Abs."\n' + column_table(NM, A), "absorbance"),
    "one sample's K/S": ("nm,a,a K/S\n" + column_table(NM, A, B), "K/S.*--map value"),
    "below": (column_table(NM, A) + "\nY Mode    Abs\n", "absorbance"),
    "long": ("sample,wavelength,absorbance\n" + column_table(["a"] * 31, NM, A), "absorbance"),
    "long by type": ("sample,type,wavelength,value\n" + column_table(["a"] * 31, ["K/S"] * 31, NM, A), "K/S"),
    "CGATS": (cgats("SAMPLE_ID", [["a", *A]], keys='MEAS_TYPE "TRANSMISSIVE"\n'), "transmittance"),
    "PerkinElmer": (perkinelmer("A"), "absorbance"),
    "JCAMP": (JCAMP.replace("REFLECTANCE", "KUBELKA-MUNK") + XYDATA, "K/S"),
    "wavenumbers": (JCAMP.replace("NANOMETERS", "1/CM") + XYDATA, "not wavelengths"),
    "compressed": (JCAMP + "##XYDATA=(X++(Y..Y))\n400A23J1%T\n##END=\n", "compressed JCAMP-DX"),
    "two scans": (column_table(NM, A) + column_table(NM, B), "more than once"),
    "text between": (column_table(NM, A) + "Second scan,\n" + column_table(NM, B), "line 32"),
    "cut short": (column_table(NM, A)[:-10], "line 31"),
    "bad first value": ("nm,a\n400,x\n" + column_table(NM[1:], A[1:], separator=","), "line 2"),
}  # fmt: skip


def preview_facts(path, **settings):
    """Return the summary's facts from a dry run on one file of spectra."""
    return dry_run(SPECTRA, Settings().override(spectra={"source": path, **settings})).summary.facts


@pytest.mark.parametrize("name", VALID_FILES)
def test_valid_file_gives_the_expected_ids_and_values(tmp_path, name):
    text, ids, expected = VALID_FILES[name]
    ((names, wavelengths, values),), _ = read(write(tmp_path / "scan.txt", text))
    assert (names, wavelengths.tolist()) == (ids, NM.tolist())
    np.testing.assert_allclose(values, expected, atol=1e-6)


@pytest.mark.parametrize("name", INVALID_FILES)
def test_invalid_file_is_rejected_with_the_reason(tmp_path, name):
    text, message = INVALID_FILES[name]
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "scan.txt", text))


def test_reads_a_workbook_with_a_wavelength_column_per_sample(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for column, cells in enumerate(
            [
                ["a", "nm", *NM, "", "End"],
                ["", "%R", *A_PERCENT],
                ["b", "nm", *NM],
                ["", "%R", *B_PERCENT],
            ]
        ):
            sheet.write_column(0, column, cells)
    ((ids, _, values),), _ = read(tmp_path / "a.xlsx")
    assert ids == ["a", "b"]
    np.testing.assert_allclose(values, CURVES, atol=1e-6)


@pytest.mark.parametrize("rows", ["{},{},,\n", "{},{}\n", ",,{},{}\n"])
def test_samples_may_have_wavelength_columns_of_different_lengths(tmp_path, rows):
    text = (
        "nm,a,nm,b\n" + column_table(NM, A, NM, B) + rows.format(710, 0.5) + rows.format(720, 0.5)
    )
    grids, _ = read(write(tmp_path / "a.csv", text))
    assert sorted(len(wavelengths) for _, wavelengths, _ in grids) == [31, 33]


def test_infrared_noise_is_dropped_but_high_infrared_of_a_black_is_kept(tmp_path):
    grid = [*NM, 1000, 1010, 1020, 1030]
    path = write(tmp_path / "a.csv", column_table(grid, [*A, 0.4, -0.8, 4.6, -1.9]))
    ((_, _, values),), _ = read(path)
    np.testing.assert_allclose(values[0], [*A, 0.4, np.nan, np.nan, np.nan], atol=1e-6)
    assert "3 bands" in preview_facts(path)["Noise"]
    ((_, _, values),), _ = read(
        write(path, column_table(grid, [*2 * DARK_PERCENT, 50, 55, 58, 60]))
    )
    assert values[0, [0, -1]] == pytest.approx([0.021, 0.6])
    with pytest.raises(InputError, match="--scale"):
        read(write(path, column_table(grid, [*A, 6.5, 6.5, 6.5, 6.5])))


def test_first_detector_is_kept_where_two_detectors_overlap(tmp_path):
    text = column_table([*NM, 990, 1000, 989.5, 1000, 1010], [*A, 0.1, 0.2, 0.9, 0.9, 0.3])
    ((_, wavelengths, values),), (note,) = read(write(tmp_path / "a.csv", text))
    assert wavelengths[-3:].tolist() == [990, 1000, 1010]
    assert values[0, -3:] == pytest.approx([0.1, 0.2, 0.3])
    assert "989.5-1000 nm" in note


@pytest.mark.parametrize(
    ("text", "settings", "named"),
    [
        (wide(CURVES, ["1", "2"]), {}, False),
        (cgats("SAMPLE_ID", [[1, *A], [2, *B]]), {}, False),
        ("nm,1,2\n" + column_table(NM, A, B), {}, False),
        (wide(CURVES, ["1", "2"]), {"map": {"sample_id": "id"}}, True),
        (wide(CURVES, ["1", "2"]).replace("id", "SKU"), {}, True),
        (wide(CURVES, ["1001", "1002"]), {}, True),
        (wide(CURVES, ["001", "002"]), {}, True),
    ],
    ids=range(7),
)
def test_row_numbers_do_not_count_as_sample_names(tmp_path, text, settings, named):
    intake = spectra_of(write(tmp_path / "a.txt", text), lambda: tmp_path / "batch", **settings)
    _, labels = intake.load_batch(tmp_path / "batch")
    assert (intake.named, labels["named"].to_list()) == (named, [named] * 2)


def test_row_numbers_neither_create_nor_recolour_an_item(tmp_path):
    store, dips = tmp_path / "store", write(tmp_path / "dips.csv", wide(CURVES, ["1", "2"]))
    assert "match no item" in reduce(dips, store).facts["Ids"]
    assert Store(store).items.collect().is_empty()
    load(write(tmp_path / "shop.csv", "id,label\n1,Black\n2,White\n"), store, map={"image": ""})
    assert Store(store).items.collect()["hex"].to_list() == [None, None]


def test_summary_says_how_the_file_was_read(tmp_path):
    assert preview_facts(write(tmp_path / "a.txt", VALID_FILES["units"][0])) == {
        "Read as": "a table with one column per spectrum",
        "Columns": "id: the file's name",
        "Not used": "Sample, Dark, Reference",
        "Left out": "1 row of units",
        "Quantity": "reflectance: the file says 'Reflectance'",
        "Scale": "percent, as the file states",
        "Found": "1 spectrum of 31 bands, 400-700 nm",
    }


def test_dry_run_imports_neither_numba_nor_prefect(tmp_path):
    code = (
        "import sys, dyelot; from dyelot.pipeline.loads.spectra import SPECTRA;"
        "from dyelot.pipeline.loads.open_load import dry_run;"
        "dry_run(SPECTRA, dyelot.Settings().override(spectra={'source': sys.argv[1]}));"
        "assert not {'numba', 'prefect'} & set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", code, write(tmp_path / "a.csv", wide(CURVES))], check=True
    )


def test_compressed_arrays_over_the_size_limit_are_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(block, "MAX_UNPACKED_BYTES", 10_000)
    cube = np.zeros((31, 20, 20), "f4")
    np.savez_compressed(tmp_path / "a.npz", cube=cube)
    scipy.io.savemat(tmp_path / "a.mat", {"inside": {"cube": cube}}, do_compression=True)
    tifffile.imwrite(tmp_path / "a.tif", cube, compression="zlib")
    for name in ("a.npz", "a.mat", "a.tif"):
        with pytest.raises(InputError, match="over the limit"):
            read(tmp_path / name, wavelengths="400:700:10")


def test_number_with_an_underscore_is_rejected():
    with pytest.raises(ValueError, match="'1_0' is not a number"):
        parse_number_line(["2", "1_0"])


def test_tables_with_too_many_columns_or_missing_cells_are_rejected(tmp_path):
    columns = lines([["nm", *["a"] * 50_000], [400, *[1] * 50_000]])
    sparse = wide([], wavelengths=400 + np.arange(9000) / 10) + "a,1\n" * 3000
    for text in (columns, sparse):
        with pytest.raises(InputError, match="limit"):
            read(write(tmp_path / "a.csv", text))
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(sparse.encode()))
    with pytest.raises(InputError, match="cells missing"):
        read(tmp_path / "a.csv.gz")
