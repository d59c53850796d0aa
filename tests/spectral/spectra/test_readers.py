# ruff: noqa: E501  (lines of the test files are kept unbroken)
"""Test that each format of spectra is read correctly, and that a bad file gives a clear error."""

import csv

import imageio.v3 as iio
import numpy as np
import polars as pl
import pytest
import scipy.io
import tifffile
from spectral.io import envi

from dyelot import InputError
from tests.curves import NM, dyed, lines, read, wide
from tests.running import write

SPECTRA, IDS = dyed(6, seed=3), [f"s{n}" for n in range(6)]
TRANSPOSED = lines(
    [["Wavelength (nm)", *IDS], *([nm, *column] for nm, column in zip(NM, SPECTRA.T, strict=True))]
)
LONG = lines(
    [
        ["sample", "wavelength", "reflectance"],
        *([IDS[n], NM[b], SPECTRA[n, b]] for b in range(31) for n in range(6)),
    ]
)
CGATS = (
    "CGATS.17\nNUMBER_OF_SETS 6\nBEGIN_DATA_FORMAT\n"
    + lines([["SAMPLE_ID", *(f"SPECTRAL_NM{nm}" for nm in NM)]], " ")
    + "END_DATA_FORMAT\nBEGIN_DATA\n"
    + lines([[f'"{i}"', *row] for i, row in zip(IDS, SPECTRA, strict=True)], " ")
    + "END_DATA\n"
)
QTX = "".join(
    (
        f"[STANDARD_DATA {n}]\nSTD_NAME={IDS[n]}\nSTD_REFLPOINTS=31,\nSTD_REFLINTERVAL=10\n"
        f"STD_REFLLOW=400\nSTD_R={lines([100 * SPECTRA[n]])}"
    )
    for n in range(6)
)
CXF = (
    '<?xml version="1.0"?>\n<cc:CxF xmlns:cc="urn:cxf">\n'
    + "".join(
        f'<cc:Object Name="{IDS[n]}"><cc:ReflectanceSpectrum ColorSpecification="M0">{lines([SPECTRA[n]], " ")}</cc:ReflectanceSpectrum></cc:Object>'
        for n in range(6)
    )
    + '<cc:ColorSpecification Id="M0"><cc:WavelengthRange StartWL="400" Increment="10"/></cc:ColorSpecification></cc:CxF>'
)
TEXT_FILES = {
    "wide.csv": wide(SPECTRA),
    "percent.csv": wide(100 * SPECTRA),
    "descending.tsv": wide(SPECTRA[:, ::-1], wavelengths=NM[::-1], separator="\t"),
    "micrometres.csv": wide(SPECTRA, wavelengths=NM / 1000),
    "commas.CSV": "Lab report\n\n"
    + wide(SPECTRA, wavelengths=[f"R{nm} nm" for nm in NM], separator=";").replace(".", ",")
    + ";;\n",
    "corner.csv": wide(SPECTRA).replace("id", "nm", 1),
    "transposed.csv": TRANSPOSED,
    "long.csv": LONG,
    "cgats.txt": CGATS,
    "commas.cgats": CGATS.replace("0.", "0,").replace("\n", "\r\n"),
    "standards.QTX": QTX,
    "padded.cxf": CXF + "\0\0\0",
}


def assert_matches_spectra(result, ids=IDS, atol=1e-6):
    """Assert that a result of `read` equals `SPECTRA`. With `ids=None`, the ids are not checked."""
    ((names, wavelengths, values),), _ = result
    assert ids is None or names == ids
    np.testing.assert_allclose(wavelengths, NM)
    np.testing.assert_allclose(values, SPECTRA, atol=atol)


@pytest.mark.parametrize("name", TEXT_FILES)
def test_every_text_format_gives_the_same_spectra(tmp_path, name):
    assert_matches_spectra(read(write(tmp_path / name, TEXT_FILES[name])))


def test_reads_matlab_numpy_parquet_and_excel_files(tmp_path):
    scipy.io.savemat(
        tmp_path / "a.mat", {"R": 100 * SPECTRA.T, "lambda": NM, "names": np.array(IDS, object)}
    )
    np.savez(tmp_path / "a.npz", spectra=SPECTRA, wavelengths=NM, ids=IDS)
    frame = pl.read_csv(wide(SPECTRA).encode())
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_excel(tmp_path / "a.xlsx")
    for name in ("a.mat", "a.npz", "a.parquet", "a.xlsx"):
        assert_matches_spectra(read(tmp_path / name))
    np.save(tmp_path / "a.npy", SPECTRA.reshape(2, 3, 31))
    assert_matches_spectra(read(tmp_path / "a.npy", wavelengths="400:700:10"), None)


@pytest.mark.parametrize(("interleave", "order"), [("bil", 0), ("bsq", 1), ("bip", 0)])
def test_envi_cube_is_read_from_its_header_data_file_or_folder(tmp_path, interleave, order):
    header = {"wavelength": (NM / 1000).tolist(), "reflectance scale factor": 10000}
    envi.save_image(
        str(tmp_path / "c.hdr"),
        (SPECTRA.reshape(2, 3, 31) * 1e4).round().astype("i2"),
        interleave=interleave,
        byteorder=order,
        ext=".raw",
        metadata=header,
    )
    for name in ("c.hdr", "c.raw", "."):
        assert_matches_spectra(
            read(tmp_path / name), [f"line {n // 3}, sample {n % 3}" for n in range(6)], 1e-4
        )


def test_envi_bad_bands_and_ignored_pixels_do_not_affect_the_scale(tmp_path):
    cube = np.r_[SPECTRA, np.full((2, 31), -9999, "f4")]
    cube[:6, 4] = 5000
    header = {
        "wavelength": NM.tolist(),
        "bbl": [int(b != 4) for b in range(31)],
        "data ignore value": -9999,
    }
    envi.save_image(str(tmp_path / "c.hdr"), cube.reshape(2, 4, 31), metadata=header)
    ((_, _, values),), notes = read(tmp_path / "c.hdr")
    np.testing.assert_array_equal(values, np.where(NM == 440, np.nan, SPECTRA))
    assert "2 spectra had no data" in notes[0]
    (tmp_path / "c.img").write_bytes(b"short")
    with pytest.raises(InputError, match=r"992 bytes.*c.img has only 5"):
        read(tmp_path / "c.hdr")


def test_reads_one_image_per_band_from_a_folder_or_a_tiff(tmp_path):
    pages = (SPECTRA.T.reshape(31, 2, 3) * 65535).round().astype("u2")
    (tmp_path / "stack").mkdir()
    for nm, page in zip(NM, pages, strict=True):
        iio.imwrite(tmp_path / f"stack/cloth_{nm}nm.png", page)
    tifffile.imwrite(tmp_path / "pages.tif", pages, photometric="minisblack")
    assert_matches_spectra(read(tmp_path / "stack"), None, 1e-4)
    assert_matches_spectra(read(tmp_path / "pages.tif", wavelengths="400:700:10"), None, 1e-4)


def test_reads_a_folder_with_one_spectrum_per_file(tmp_path):
    for name, row in zip(IDS, SPECTRA, strict=True):
        write(tmp_path / f"{name}.txt", lines(zip(NM, row, strict=True), "\t"))
    write(tmp_path / "README.txt", "About these")
    assert_matches_spectra(read(tmp_path))


def test_keeps_fluorescent_values_duplicate_ids_and_a_second_condition(tmp_path):
    (((ids, _, values),), _) = read(
        write(tmp_path / "a.csv", wide(SPECTRA * 1.6, ["a", "a", *IDS[2:]]))
    )
    assert (ids[:2], values.max()) == (["a", "a"], pytest.approx(1.6 * SPECTRA.max()))
    second = f'<cc:ReflectanceSpectrum ColorSpecification="M2" StartWL="400" Increment="10">{"0.5 " * 31}</cc:ReflectanceSpectrum>'
    (((ids, _, _),), _) = read(
        write(tmp_path / "a.cxf", CXF.replace("</cc:Object>", second + "</cc:Object>", 1))
    )
    assert ids[:3] == ["s0", "s0#M2", "s1"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.csv",
            wide(SPECTRA).replace(str(SPECTRA[2, 3]), "n.d.", 1),
            r"a.csv, line \d, column '4\d0': 'n.d.' is not a number",
        ),
        ("a.csv", wide(SPECTRA) + "s9,0.1,0.2\n", "line 8: the row has fewer"),
        ("a.csv", wide(SPECTRA) + "s9" + ",0.1" * 32 + "\n", "line 8: the row has more"),
        ("a.csv", wide(SPECTRA * 4095), "raw counts"),
        ("a.csv", wide(SPECTRA + 1.5), "could be in percent or not"),
        ("a.csv", wide(SPECTRA * np.c_[[1, 1, 1, 100, 100, 100]]), "mix scales"),
        ("a.csv", "id,L,a,b\nx,50,2,3\n", "holds no spectra"),
        ("a.csv", wide(SPECTRA[:0]), "holds no spectra"),
        ("a.csv", TRANSPOSED.replace("s0", "Irradiance"), "not reflectance"),
        (
            "a.csv",
            wide(np.ones((1, 10_001)), wavelengths=400 + np.arange(10_001) / 10),
            "over the limit",
        ),
        (
            "a.txt",
            CGATS.replace(' "s3"', "").replace(f'"s3" {SPECTRA[3, 0]!s}', '"s3"'),
            "line 10: this sample has 31 values",
        ),
        ("a.txt", CGATS.replace("SETS 6", "SETS 7"), "7 samples.*NUMBER_OF_SETS.*has 6"),
        ("a.txt", CGATS.removesuffix("END_DATA\n"), "cut short"),
        ("a.txt", CGATS.replace("CGATS.17", 'CTI3\nDEVICE_CLASS "DISPLAY"'), "not reflectance"),
        (
            "a.qtx",
            QTX.replace("POINTS=31", "POINTS=35", 1),
            "line 6: 's0' declares 35 values and holds 31",
        ),
        ("a.cxf", CXF[:-30], "not valid XML"),
        ("a.cxf", CXF.replace("?>", '?><!DOCTYPE a [<!ENTITY e "s">]>'), "entities are not read"),
        ("a.npy", "not NumPy", "not a readable NumPy file"),
        ("a.mat", "not MATLAB", "not a readable MAT-file"),
        ("a.doc", "text", "a.doc is not in a spectra format.*cgats"),
    ],
    ids=lambda value: value[:24],
)
def test_error_says_what_is_wrong_with_a_bad_file(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / name, text))


def test_real_instrument_files_give_the_expected_spectra(data):
    folder = data / "spectra/formats"
    with (folder / "expected.csv").open() as file:
        expected = list(csv.DictReader(file))
    for row in expected:
        if row["quantity"] != "reflectance":
            with pytest.raises(InputError, match=r"no spectra|not reflectance"):
                read(folder / row["file"])
            continue
        grids, _ = read(folder / row["file"])
        ids, wavelengths, values = grids[0]
        assert sum(len(grid[0]) for grid in grids) == int(row["n_spectra"]), row["file"]
        assert [*wavelengths[[0, -1]], len(wavelengths)] == [
            float(row[k]) for k in ("first_nm", "last_nm", "n_bands")
        ]
        assert np.diff(wavelengths) == pytest.approx(float(row["step_nm"]), abs=1e-3)
        assert values[0, :3] == pytest.approx([float(row[k]) for k in ("v1", "v2", "v3")], abs=1e-6)
        assert ids[0] == row["first_id"].removeprefix("column ")


@pytest.mark.parametrize(
    "names",
    [
        ["Blue 0.5%", "1%", "Radiant Orchid", "100% wool", "e", "f"],
        [str(n) for n in range(1001, 1007)],
    ],
)
def test_sample_names_are_not_mistaken_for_units_quantities_or_wavelengths(tmp_path, names):
    text = lines(
        [["Golflengte", *names], *([nm, *column] for nm, column in zip(NM, SPECTRA.T, strict=True))]
    )
    assert_matches_spectra(read(write(tmp_path / "a.csv", text)), names)


def test_irregular_tables_neither_lose_nor_gain_bands(tmp_path):
    two_conditions = wide(
        np.c_[SPECTRA, SPECTRA / 2],
        wavelengths=[f"{kind}_{nm}" for kind in ("M0", "M2") for nm in NM],
    )
    (((ids, _, values),), _) = read(write(tmp_path / "a.csv", two_conditions))
    assert (ids[0], ids[6], values.shape) == ("s0", "s0#M2", (12, 31))
    assert_matches_spectra(
        read(write(tmp_path / "a.csv", wide(SPECTRA).replace(",550,", ",550nm,")))
    )
    assert_matches_spectra(
        read(write(tmp_path / "s.txt", TRANSPOSED.replace(" (nm)", "").replace(",", "  ")))
    )
    grids, _ = read(
        write(tmp_path / "a.csv", wide(SPECTRA) + "short,0.1,0.2,0.3" + "," * 28 + "\n")
    )
    assert sorted((len(ids), wavelengths[-1]) for ids, wavelengths, _ in grids) == [
        (1, 420),
        (6, 700),
    ]
    for text, message in (
        (wide(SPECTRA).replace(",550,", ",55O,"), "among the bands"),
        (wide(SPECTRA) + "s9,-999" + ",0.5" * 30, "'s9' has the value -999"),
    ):
        with pytest.raises(InputError, match=message):
            read(write(tmp_path / "a.csv", text))
