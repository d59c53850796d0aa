# ruff: noqa: E501  (lines of files stay whole)
"""Files as instruments and labs write them."""

import gzip
import subprocess
import sys

import numpy as np
import pytest
import scipy.io
import tifffile
import xlsxwriter

from dyelot import InputError, Settings, Store
from dyelot.io.readers.numbers import parse_line
from dyelot.pipeline.loads.spectra import SPECTRA
from dyelot.spectral.spectra.intake import read_spectra
from dyelot.spectral.spectra.readers import block
from tests.curves import NM, dyed, lines, read, wide
from tests.running import load, reduce, write

X = dyed(2, seed=3).astype(float).round(5)
A, B = X
PA, PB = PERCENT = (100 * X).round(3)
DARK = np.full(31, 1.05)


def down(*columns, separator=","):
    return lines(zip(*columns, strict=True), separator)


def across(headings, rows, prefix=""):
    return lines([[*headings, *(f"{prefix}{nm}" for nm in NM)], *rows])


def cgats(fields, rows, prefix="SPECTRAL_NM", keys=""):
    head = " ".join([fields, *(f"{prefix}{nm}" for nm in NM)])
    return f"CGATS.17\n{keys}BEGIN_DATA_FORMAT\n{head}\nEND_DATA_FORMAT\nBEGIN_DATA\n{lines(rows, ' ')}END_DATA\n"


def perkinelmer(unit):
    return f"PE UV   SUBTECH   SPECTRUM   ASCII   PEDS   4.00\n-1\n#GR\nnm\n{unit}\n1.0\n#DATA\n{down(NM, PA, separator=' ')}"


JCAMP = "##TITLE=navy\n##XUNITS=NANOMETERS\n##YUNITS=REFLECTANCE\n##YFACTOR=0.001\n##FIRSTX=400\n##LASTX=700\n##NPOINTS=31\n"
XYDATA = f"##XYDATA=(X++(Y..Y))\n{lines([[400, *10 * PA[:16]], [560, *10 * PA[16:]]], ' ')}##END=\n"
CARY = "moss,,1001,,\nWavelength (nm),%R,Wavelength (nm),%R,\n" + down(NM, PA, NM, PB, [""] * 31)
ONE, TWO = (["scan"], [A]), (["a", "b"], X)
READ = {
    "end marker": ("Date: 1; 2\n>>>Begin<<<\n" + down(NM, PA, separator="\t") + ">>>End<<<\n", *ONE),
    "exponents": (down([f"{nm:.4E}" for nm in NM], PA, separator="\t"), *ONE),
    "decimal commas": (down(NM / 1, PA, separator="\t").replace(".", ","), *ONE),
    "spaces and commas": (down(NM / 1, PA, separator="  ").replace(".", ","), *ONE),
    "comma and space": (down(NM, PA, separator=", "), *ONE),
    "setting above": ("Averages:\t10\n" + down(NM, PA, separator="\t"), *ONE),
    "spaced title": ("Lamp warm\nOperator: J Smith\n" + down(NM, PA, separator=" "), *ONE),
    "marker above spaces": (">>>>>Begin Data<<<<<\n" + down(NM, PA, separator=" "), *ONE),
    "stated above": ("Y Units: Reflectance (percentage)\n\n" + down(NM / 1000, DARK, separator="\t"), ["scan"], [DARK / 100]),
    "stated with a space": ("Wvl\tRad. (Ref.)\tRad. (Target)\tReflect. %\n" + down(NM, NM * 9, PB, DARK, separator="\t"), ["scan"], [DARK / 100]),
    "units": ("Wave;Sample;Dark;Reference;Reflectance\n[nm];[counts];[counts];[counts];[%]\n\n" + down(NM, 200 * PB, [9] * 31, [2e4] * 31, DARK, separator=";"), ["scan"], [DARK / 100]),
    "units under names": ("Wavelength,a,b\nnm,%R,%R\n" + down(NM, PA, PB), *TWO),
    "names over units": (",a,b\nnm,%R,%R\n" + down(NM, PA, PB), *TWO),
    "beside radiance": ("nm,Radiance (W/sr/m2/nm),Reflectance\n" + down(NM, B, A), *ONE),
    "beside K/S": ("nm,a %R,a K/S\n" + down(NM, PA, B), ["a %R"], [A]),
    "remarks": ("nm,a,b,Remarks\n" + down(NM, A, B, ["checked"] * 31), *TWO),
    "values first": ("Reflectance,Wavelength\n" + down(A, NM), *ONE),
    "long SCE": ("sample,mode,nm,R\n" + down(["a"] * 62, ["SCI"] * 31 + ["SCE"] * 31, [*NM, *NM], [*A, *B]), ["a", "a#SCE"], X),
    "values above": ("nm,a,b\nL*,50,40\na*,1,2\nb*,3,4\nIlluminant,A,A\n" + down(NM, A, B), *TWO),
    "columns of SCE": ("Wavelength,a,a\n,SCI,SCE\n" + down(NM, A, B), ["a", "a#SCE"], X),
    "dated rows": (across(["Timestamp", "Sample"], [["09:00", "a", *A], ["09:01", "b", *B]]), *TWO),
    "long counter": ("id,name,nm,R\n" + down([1] * 31, ["a"] * 31, NM, A) + "End of report\n", ["a"], [A]),
    "pixels first": ("Pixel,Wavelength,Reflectance\n" + down(range(31), NM, A), *ONE),
    "names above pairs": (CARY + "\nmoss,\nY Mode   %R\n\n1001,\n", ["moss", "1001"], X),
    "pairs": ("nm,a,nm,b\n" + down(NM, A, NM[::-1], B[::-1]), *TWO),
    "numbered pairs": ("wavelength,a,wavelength.1,b\n" + down(NM, A, NM, B), *TWO),
    "bare pairs": (down(NM, A, NM, B), ["scan 1", "scan 2"], X),
    "shades": ("nm,A,Golden Radiance\n" + down(NM, A, B), ["A", "Golden Radiance"], X),
    "counter": (across(["No.", "Date", "Operator name", "Name"], [[7, "2024-03-14", "jo", "a", *A], [9, "2024-03-15", "al", "b", *B]]), *TWO),
    "ids like wavelengths": (wide([A, B, A, B], ["a", "401", "402", "403"]), ["a", "401", "402", "403"], [A, B, A, B]),
    "wide footer": (wide(X, ["a", "b"]) + "\nExported by the lab\n", *TWO),
    "wide units": (across(["id"], [["", *["%"] * 31], ["a", *DARK]]), ["a"], [DARK / 100]),
    "statistics": (wide([A, B, A, B], ["a", "b", "Mean", "Std. Dev."]), *TWO),
    "SCE first": (across(["Name", "Specular"], [["a", "SCE", *A], ["a", "SCI", *B]]), ["a#SCE", "a"], X),
    "rows of K/S": (across(["Name", "Data"], [["a", "%R", *PA], ["a", "K/S", *B], ["b", "%R", *PB]]), *TWO),
    "bands of K/S": (wide(np.c_[X * 9, X], ["a", "b"], [f"{q} {nm}" for q in ("K/S", "R") for nm in NM]), *TWO),
    "CGATS names": (cgats("SAMPLE_ID SAMPLE_NAME", [[1, "a", *A], [2, "b", *B]]), *TWO),
    "CGATS percent": (cgats("SAMPLE_ID", [["a", *DARK]], "SPECTRAL_PCT"), ["a"], [DARK / 100]),
    "JCAMP": (JCAMP + XYDATA, ["navy"], [A]),
    "PerkinElmer": (perkinelmer("%R"), *ONE),
    "SVC": ("/*** Spectra Vista SIG Data ***/\nunits= Radiance, Radiance\ndata= \n" + down(NM, NM, NM, PA, separator="  "), *ONE),
}  # fmt: skip
REFUSED = {
    "wide K/S": (across(["id"], [["a", *A]], "K/S "), "K/S"),
    "wide absorbance": (across(["id"], [["a", *A]], "Abs_"), "absorbance"),
    "wide title": ("K/S values for lot 7\n" + wide(X), "K/S"),
    "corner": (wide(X).replace("id", "%T"), "transmittance"),
    "column": ("nm,T (%)\n" + down(NM, PA), "transmittance"),
    "letter": ("nm,A\n" + down(NM, A), "absorbance"),
    "suffixes": ("nm,a (K/S),b (K/S)\n" + down(NM, A, B), "K/S"),
    "units": ("Wavelength,a\nnm,Abs\n" + down(NM, A), "absorbance"),
    "pairs": (CARY.replace("%R", "%T"), "transmittance"),
    "above": ("Measurement mode: Transmission\n" + down(NM, A), "transmittance"),
    "percent of another": ("Units: %\nMode: Transmission\n" + down(NM, PA), "transmittance"),
    "derived": ("Mode: Reflectance\nData: K/S\n" + wide(X), "K/S"),
    "numbered": ("nm,Radiance_1,Radiance_2\n" + down(NM, A, B), "radiance"),
    "prefixes": ("nm,K/S a,K/S b\n" + down(NM, A, B), "K/S"),
    "abbreviated": ('"Wavelength nm.","Abs."\n' + down(NM, A), "absorbance"),
    "one sample's K/S": ("nm,a,a K/S\n" + down(NM, A, B), "K/S.*--map value"),
    "below": (down(NM, A) + "\nY Mode    Abs\n", "absorbance"),
    "long": ("sample,wavelength,absorbance\n" + down(["a"] * 31, NM, A), "absorbance"),
    "long by type": ("sample,type,wavelength,value\n" + down(["a"] * 31, ["K/S"] * 31, NM, A), "K/S"),
    "CGATS": (cgats("SAMPLE_ID", [["a", *A]], keys='MEAS_TYPE "TRANSMISSIVE"\n'), "transmittance"),
    "PerkinElmer": (perkinelmer("A"), "absorbance"),
    "JCAMP": (JCAMP.replace("REFLECTANCE", "KUBELKA-MUNK") + XYDATA, "K/S"),
    "wavenumbers": (JCAMP.replace("NANOMETERS", "1/CM") + XYDATA, "not wavelengths"),
    "compressed": (JCAMP + "##XYDATA=(X++(Y..Y))\n400A23J1%T\n##END=\n", "compressed JCAMP-DX"),
    "two scans": (down(NM, A) + down(NM, B), "more than once"),
    "text between": (down(NM, A) + "Second scan,\n" + down(NM, B), "line 32"),
    "cut short": (down(NM, A)[:-10], "line 31"),
    "bad first value": ("nm,a\n400,x\n" + down(NM[1:], A[1:], separator=","), "line 2"),
}  # fmt: skip


def facts(path, **settings):
    (reading,) = SPECTRA.preview(Settings().override(spectra={"source": path, **settings}))
    return reading.facts()


@pytest.mark.parametrize("name", READ)
def test_read(tmp_path, name):
    text, ids, expected = READ[name]
    ((names, wavelengths, values),), _ = read(write(tmp_path / "scan.txt", text))
    assert (names, wavelengths.tolist()) == (ids, NM.tolist())
    np.testing.assert_allclose(values, expected, atol=1e-6)


@pytest.mark.parametrize("name", REFUSED)
def test_refused(tmp_path, name):
    text, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "scan.txt", text))


def test_pairs_in_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for place, cells in enumerate(
            [["a", "nm", *NM, "", "End"], ["", "%R", *PA], ["b", "nm", *NM], ["", "%R", *PB]]
        ):
            sheet.write_column(0, place, cells)
    ((ids, _, values),), _ = read(tmp_path / "a.xlsx")
    assert ids == ["a", "b"]
    np.testing.assert_allclose(values, X, atol=1e-6)


@pytest.mark.parametrize("rows", ["{},{},,\n", "{},{}\n", ",,{},{}\n"])
def test_pairs_of_different_lengths(tmp_path, rows):
    text = "nm,a,nm,b\n" + down(NM, A, NM, B) + rows.format(710, 0.5) + rows.format(720, 0.5)
    grids, _ = read(write(tmp_path / "a.csv", text))
    assert sorted(len(wavelengths) for _, wavelengths, _ in grids) == [31, 33]


def test_noise_is_left_out_but_a_blacks_infrared_is_not(tmp_path):
    grid = [*NM, 1000, 1010, 1020, 1030]
    path = write(tmp_path / "a.csv", down(grid, [*A, 0.4, -0.8, 4.6, -1.9]))
    ((_, _, values),), _ = read(path)
    np.testing.assert_allclose(values[0], [*A, 0.4, np.nan, np.nan, np.nan], atol=1e-6)
    assert "3 bands" in facts(path)["Noise"]
    ((_, _, values),), _ = read(write(path, down(grid, [*2 * DARK, 50, 55, 58, 60])))
    assert values[0, [0, -1]] == pytest.approx([0.021, 0.6])
    with pytest.raises(InputError, match="--scale"):
        read(write(path, down(grid, [*A, 6.5, 6.5, 6.5, 6.5])))


def test_overlapping_detectors(tmp_path):
    text = down([*NM, 990, 1000, 989.5, 1000, 1010], [*A, 0.1, 0.2, 0.9, 0.9, 0.3])
    ((_, wavelengths, values),), (note,) = read(write(tmp_path / "a.csv", text))
    assert wavelengths[-3:].tolist() == [990, 1000, 1010]
    assert values[0, -3:] == pytest.approx([0.1, 0.2, 0.3])
    assert "989.5-1000 nm" in note


@pytest.mark.parametrize(
    ("text", "settings", "named"),
    [
        (wide(X, ["1", "2"]), {}, False),
        (cgats("SAMPLE_ID", [[1, *A], [2, *B]]), {}, False),
        ("nm,1,2\n" + down(NM, A, B), {}, False),
        (wide(X, ["1", "2"]), {"map": {"sample_id": "id"}}, True),
        (wide(X, ["1", "2"]).replace("id", "SKU"), {}, True),
        (wide(X, ["1001", "1002"]), {}, True),
        (wide(X, ["001", "002"]), {}, True),
    ],
    ids=range(7),
)
def test_a_counter_names_no_item(tmp_path, text, settings, named):
    given = Settings().override(spectra={"source": write(tmp_path / "a.txt", text), **settings})
    intake = read_spectra(given, lambda: tmp_path / "batch")
    _, labels = intake.batch(tmp_path / "batch")
    assert (intake.named, labels["named"].to_list()) == (named, [named] * 2)


def test_a_counter_neither_makes_nor_recolours_an_item(tmp_path):
    store, dips = tmp_path / "store", write(tmp_path / "dips.csv", wide(X, ["1", "2"]))
    assert "match no item" in reduce(dips, store).facts["Ids"]
    assert Store(store).items.collect().is_empty()
    load(write(tmp_path / "shop.csv", "id,label\n1,Black\n2,White\n"), store, map={"image": ""})
    assert Store(store).items.collect()["hex"].to_list() == [None, None]


def test_it_says_how_it_read(tmp_path):
    assert facts(write(tmp_path / "a.txt", READ["units"][0])) == {
        "Read as": "a table with a column a spectrum",
        "Columns": "id: the file's name",
        "Not used": "Sample, Dark, Reference",
        "Left out": "1 row of units",
        "Quantity": "reflectance: the file says 'Reflectance'",
        "Scale": "percent, as the file states",
        "Found": "1 spectrum of 31 bands, 400-700 nm",
    }


def test_a_dry_run_is_light(tmp_path):
    code = (
        "import sys, dyelot; from dyelot.pipeline.loads.spectra import SPECTRA;"
        "SPECTRA.preview(dyelot.Settings().override(spectra={'source': sys.argv[1]}));"
        "assert not {'numba', 'prefect'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, write(tmp_path / "a.csv", wide(X))], check=True)


def test_packed_arrays_have_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(block, "MAX_UNPACKED_BYTES", 10_000)
    cube = np.zeros((31, 20, 20), "f4")
    np.savez_compressed(tmp_path / "a.npz", cube=cube)
    scipy.io.savemat(tmp_path / "a.mat", {"inside": {"cube": cube}}, do_compression=True)
    tifffile.imwrite(tmp_path / "a.tif", cube, compression="zlib")
    for name in ("a.npz", "a.mat", "a.tif"):
        with pytest.raises(InputError, match="over the limit"):
            read(tmp_path / name, wavelengths="400:700:10")


def test_digits_are_never_grouped():
    with pytest.raises(ValueError, match="'1_0' is not a number"):
        parse_line(["2", "1_0"])


def test_tables_have_limits(tmp_path):
    columns = lines([["nm", *["a"] * 50_000], [400, *[1] * 50_000]])
    sparse = wide([], wavelengths=400 + np.arange(9000) / 10) + "a,1\n" * 3000
    for text in (columns, sparse):
        with pytest.raises(InputError, match="limit"):
            read(write(tmp_path / "a.csv", text))
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(sparse.encode()))
    with pytest.raises(InputError, match="cells missing"):
        read(tmp_path / "a.csv.gz")
