"""Loading lab files with `qc`: formats, errors, the choice of standard, undo and repair."""

import datetime as dt
import shutil
from itertools import permutations

import pytest

from dyelot import InputError, Settings
from dyelot.pipeline.jobs.init import scan_folder
from dyelot.pipeline.jobs.repair import repair
from dyelot.pipeline.jobs.undo import undo
from tests.running import command, qc, table, write
from tests.spectral.lab.mill import (
    NAVY,
    NM,
    ROSE,
    format_curve,
    lab_table_rows,
    lot,
    record,
    verdicts,
    wide,
)

GOOD, BAD = lot(NAVY, 1, 0.002), 0.8 * NAVY
QTX = record("Navy", None, NAVY) + record("Navy", "a", GOOD) + record("Navy", "b", BAD)
TABLE = wide([("Navy,", NAVY), ("a,Navy", GOOD), ("b,Navy", BAD)])


def xtf_section(heading, *curves):
    """Return a section of an X-Rite xtf file, from (angle number, curve) pairs."""
    return heading + "".join(f"REFL={n}`{format_curve(curve, '`')}`\n" for n, curve in curves)


def mif_section(heading, **curves):
    """Return a section of an X-Rite mif file, with its curves named `In` or `Ex` for specular."""
    lines = "".join(f"ANGL={n} {format_curve(curve, ' ')}\n" for n, curve in curves.items())
    return f"{heading}[MEASUREMENT]\nTYPE=S\n{lines}"


def mtf_block(curve):
    """Return a curve as a Treepoint MTF report prints it, with a row for each 100 nm."""
    rows = [
        f" {nm}   {format_curve(curve[i : i + 10], '')}\n"
        for nm, i in ((400, 0), (500, 10), (600, 20))
    ]
    return f" nm  0  10\n 300  {'0.000 ' * 4}\n{''.join(rows)} 700  {curve[30]:.3f}{'0.000 ' * 4}\n"


XTF = "[FILE INFO]\nANGLES=2\n" + "".join(
    [
        xtf_section("[STANDARD]\nSTD=Navy`Bulk`\n", (0, NAVY), (1, NAVY - 2)),
        xtf_section("[ALT STANDARD]\nALT=Dip\n", (0, ROSE), (1, ROSE - 2)),
        xtf_section("[SAMPLE]\nSAMP=a`\n", (1, GOOD - 2)),  # against the standard's second curve
        xtf_section("[SAMPLE]\nSAMP=b`\n", (0, BAD), (1, NAVY - 2)),
    ]
)
MIF = (
    mif_section("[STANDARD]\nNAME=Navy\n", Ex=NAVY - 2)
    + mif_section("[SAMPLE]\nNAME=Navy\nLOT=a\n", In=GOOD, Ex=GOOD - 2)
    + mif_section("[SAMPLE]\nNAME=Navy\nLOT=b\n", Ex=BAD)
)
MTF = (
    f" Reference : ID :STD\n  Name :Navy\n{mtf_block(NAVY)} No.   ID     Name\n"
    f" 1/2   a      NAVY\n{mtf_block(GOOD)} 2/2   b      NAVY\n{mtf_block(BAD)} Total summary\n"
)
FILES = {
    "a.qtx": QTX,
    "windows.QTX": QTX.replace("\n", "\r\n").rstrip(),
    "a.csv": TABLE,
    "saved.csv": "Lab dips\n\n"
    + TABLE.replace("id,standard", "Lot,STANDARD").replace(",", ";").replace(".", ",")
    + ";;\n",
    "below.csv": wide([("Navy,a", GOOD), ("Navy,b", BAD), (",Navy", NAVY)], "standard,Roll"),
    "factors.csv": wide([("Navy,", NAVY / 100), ("a,Navy", NAVY / 100), ("b,Navy", BAD / 100)]),
    "sphere.csv": wide(
        [
            ("Navy,,SCI", NAVY),
            ("Navy,,SCE", NAVY - 2),
            ("a,Navy,SCE", GOOD - 2),
            ("b,Navy,SCI", BAD),
        ],
        "id,standard,mode",
    ),
    "unnamed.csv": wide([("Navy,", NAVY), ("Navy,a", GOOD), ("Navy,b", BAD)], "standard,batch"),
    "blanks.csv": wide(
        [
            ("Navy,-,I,8 mm,0%", NAVY),
            ("a,Navy,n/a,8.0,Excluded", GOOD),
            ("b,Navy,SCI,8.0mm,-", BAD),
        ],
        "id,standard,specular,aperture,UV Setting",
    ),
    "a.xtf": XTF,
    "a.mif": MIF,
    "a.MTF": MTF,
}


@pytest.mark.parametrize("name", FILES)
def test_every_file_format_gives_the_same_verdicts(tmp_path, store, name):
    qc(write(tmp_path / name, FILES[name]), store)
    assert verdicts(store) == [("a", "pass"), ("b", "fail")]
    assert table(store, "standards")["standard"].to_list() == ["Navy"]
    assert table(store, "items").is_empty()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.qtx", QTX[:-40], "line 30: 'b' declares 31 values and holds 27"),
        ("a.qtx", QTX[: QTX.rindex("\nBAT_X") - 2], "line 30: the file is cut short"),
        ("a.qtx", QTX[: QTX.rindex("_X")], "line 31: the file is cut short"),
        ("a.qtx", QTX[: QTX.rindex("BAT_R=")], "line 22: this standard or batch has no BAT_R"),
        ("a.qtx", QTX.replace("[BATCH_DATA 0]\n", "", 1), "line 11: STD_NAME comes twice"),
        ("a.qtx", QTX.replace("[BATCH", "[BAT#H", 1), "line 19: this curve is under no heading"),
        ("a.qtx", QTX.replace("BAT_VIEWING=", "BAT_VIEW", 1), "line 18: this line is neither"),
        ("a.qtx", QTX.replace("BAT_NAME=a\n", ""), "line 11: this batch has no BAT_NAME"),
        ("a.qtx", QTX.replace("TIME=", "TIME=noon", 1), "line 3: .*DATETIME.*seconds"),
        ("a.qtx", QTX.replace("BAT_R=", "BAT_R=x", 1), "line 19: 'x.*not a number"),
        ("a.qtx", QTX.replace("BAT_R=", "BAT_R=99", 1), "line 11: 99.*% at 400 nm.*reflectance"),
        ("a.qtx", QTX.replace("BAT_R=", "\0\0", 1), "line 19: .*NUL.*--encoding"),
        ("a.qtx", QTX.replace(".", ","), "line 8: 'Navy' declares 31 values and holds 62"),
        ("a.qtx", QTX.replace("LOW=400", "LOW=450", 1), "line 1: .*450 to 750 nm.*400 to 700"),
        ("a.qtx", record("Navy", None, NAVY / 100), "--scale"),
        ("a.qtx", record("Navy", "a", 0 * NAVY) + QTX, "line 1: .*zero throughout"),
        ("a.qtx", QTX + record("Navy", "c", GOOD / 100), "line 33: .* stays under 1.2"),
        (
            "a.qtx",
            QTX.replace(f"{GOOD[5]:.3f}", f"{GOOD[5]:.3f}".replace(".", ",")),
            "line 19: 'a' decl",
        ),
        ("a.qtx", QTX.replace(f"{GOOD[5]:.3f}", "0.000"), "line 11: .* 0 at 450 nm"),
        (
            "a.csv",
            wide([("N,,2024-01-01,25:61", NAVY)], "id,standard,date,time"),
            "'25:61' is not a valid time of day",
        ),
        ("a.xtf", XTF[: XTF.rindex("REFL=") + 5], "line 17: the file is cut short"),
        ("a.qtx", "", "holds no standards"),
        ("a.csv", TABLE[:-20], "line 4"),
        ("a.csv", TABLE[:-3], "line 4.*cut short"),
        ("a.csv", TABLE.replace(f",{GOOD[9]:.3f},", ",,"), "line 3: .*no value at 490 nm"),
        ("a.csv", TABLE.replace("standard", "other"), "no column that looks like standard"),
        ("a.xtf", XTF[:-30], "line 17: this curve has 27 values"),
        ("a.xtf", XTF[:-4], "line 17: the file is cut short"),
        ("a.mif", MIF[: MIF.rindex("[MEAS")], "line 13: no .MEASUREMENT"),
        ("a.mtf", MTF[:-30], "line 23"),
        ("a.mtf", MTF[: MTF.index(" 2/2")], "line 11: the report is cut short"),
        ("a.doc", QTX, "no format that qc reads"),
    ],
    ids=lambda value: value[:16],
)
def test_a_damaged_file_is_rejected_with_its_line_and_changes_nothing(
    tmp_path, store, name, text, message
):
    qc(write(tmp_path / "first.qtx", record("Rose", None, ROSE)), store)
    before = lab_table_rows(store)
    with pytest.raises(InputError, match=message):
        qc([write(tmp_path / "good.qtx", QTX), write(tmp_path / name, text)], store)
    assert lab_table_rows(store) == before


def test_a_batch_gets_the_same_standard_in_any_order_of_loading(tmp_path):
    loads = [
        (1, record("Navy", None, NAVY) + record("Navy", "own", GOOD)),
        (2, record("Navy", None, BAD) + record("Rose", None, ROSE)),
        (2, record("Rose", None, NAVY) + record("Navy", "lone", GOOD) + record("Rose", "r", ROSE)),
    ]
    results = []
    for number, order in enumerate(permutations(enumerate(loads))):
        store = tmp_path / str(number)
        for index, (date, text) in order:
            qc(write(tmp_path / f"{index}.qtx", text), store, date)
        results.append(lab_table_rows(store))
    assert all(tables == results[0] for tables in results)
    assert verdicts(store) == [("lone", "fail"), ("own", "pass"), ("r", "fail")]
    summary = qc(write(tmp_path / "late.qtx", record("Rose", "late", ROSE)), store, 3)
    assert "loads of one date give this standard different curves" in summary.notes[0]
    qc(write(tmp_path / "right.qtx", record("Rose", None, ROSE)), store, 4)
    assert dict(verdicts(store))["late"] == "pass"


def test_the_same_names_with_a_new_curve_or_time_are_a_new_measurement(tmp_path, store):
    again = record("Navy", "a", BAD, time=1700000000) + record("Navy", "a", GOOD, time=86400)
    qc(write(tmp_path / "a.qtx", QTX + again + QTX), store)
    rows = table(store, "batches").filter(batch="a").select("measurement", "verdict", "measured")
    assert rows.rows() == [
        (1, "pass", dt.datetime(1970, 1, 2)),
        (2, "fail", dt.datetime(2023, 11, 14, 22, 13, 20)),
        (3, "pass", None),
    ]


@pytest.mark.parametrize(
    ("viewing", "cause"),
    [
        ("", None),
        ("LAV UVINC", None),
        ("sci", None),
        ("%R SAV SCI UV Inc", "aperture is SAV, and LAV for the standard"),
        ("SCE 400 nm", "specular is excluded, and included for the standard; UV is cut at 400"),
        ("45/0", "geometry is 45/0"),
        ("Specular: Excluded", "specular is excluded"),
        ("UV=0%", "UV is excluded"),
        ("6,6 mm", "aperture is 6.6 mm"),
        ("20.0 mm", "aperture is 20 mm"),
    ],
)
def test_only_conditions_that_both_state_are_compared(tmp_path, store, viewing, cause):
    text = record("N", None, NAVY, "LAV SCI d/8 UV Inc,") + record("N", "a", GOOD, viewing)
    qc(write(tmp_path / "a.qtx", text), store)
    (batch,) = table(store, "batches").to_dicts()
    assert batch["verdict"] == ("not_comparable" if cause else "pass")
    assert (batch["cause"] or "").startswith(cause or "")
    assert table(store, "batch_differences")["delta_e_cmc"].count() == 3


def test_dates_and_conditions_are_read_from_a_tables_columns(tmp_path, store):
    rows = [("Navy,,,Inc", NAVY), ("0017,Navy,25/03/2024 2:05 p.m.,excluded", GOOD)]
    qc(write(tmp_path / "a.csv", wide(rows, "Batch,Standard,Date,UV")), store)
    assert table(store, "batches").select("batch", "verdict", "measured").rows() == [
        ("0017", "not_comparable", dt.datetime(2024, 3, 25, 14, 5))
    ]


def test_conditions_are_read_from_a_title_and_a_later_load_corrects_them(tmp_path, store):
    qc(write(tmp_path / "a.csv", "Mode: SCI 400-700 nm\n" + wide([("Navy,", NAVY)])), store, 1)
    assert table(store, "standards").select("specular", "uv").rows() == [("included", None)]
    for date, title, verdict in ((1, "", "pass"), (1, "SCE", "not_comparable"), (2, "SCI", "pass")):
        qc(write(tmp_path / "b.csv", f"{title}\n" + wide([("a,Navy", GOOD)])), store, date)
        assert verdicts(store) == [("a", verdict)]


def test_a_new_tolerance_needs_no_file_and_stays_until_it_is_undone(tmp_path, store):
    with pytest.raises(InputError, match=r"`source` under \[qc\]"):
        qc(None, store)
    first = qc(write(tmp_path / "a.qtx", QTX), store)
    (tmp_path / "a.qtx").unlink()
    (curve,) = table(store, "curves").join(table(store, "standards"), on="curve_id").to_dicts()
    assert (curve["grid"], curve["reflectance"]) == ("400:700:10", pytest.approx(NAVY / 100))
    loose = qc(None, store, limit=9, lights="TL84")
    second = qc(write(tmp_path / "b.qtx", record("Navy", "c", BAD)), store)
    assert second.facts["Tolerance"] == "CMC 2:1 at most 9 under TL84 at 10°"
    assert (second.facts["Verdicts"], second.facts["In the store"]) == (
        "1 batch: 1 pass",
        "3 batches: 3 pass",
    )
    undo(loose.run_id, Settings(store=store))
    assert verdicts(store) == [("a", "pass"), ("b", "fail"), ("c", "fail")]
    undo(first.run_id, Settings(store=store))
    assert verdicts(store) == [("c", "no_standard")]
    undo(second.run_id, Settings(store=store))
    assert not any(lab_table_rows(store).values())
    assert not (store / "lab.html").exists()


@pytest.mark.parametrize(
    "lost", ["_private", "_private/qc/curves", "_private/qc/records", "batches"]
)
def test_repair_restores_the_lab_tables_after_a_folder_is_lost(tmp_path, store, lost):
    qc(write(tmp_path / "a.xtf", XTF), store, 1)
    qc(write(tmp_path / "b.qtx", record("Navy", None, BAD) + record("Rose", "r", ROSE)), store, 2)
    qc(write(tmp_path / "c.qtx", record("Navy", "c", BAD)), store, 1, limit=1.2)
    before = lab_table_rows(store)
    shutil.rmtree(store / lost)
    repair(Settings(store=store))
    assert lab_table_rows(store) == before


def test_lab_files_work_with_the_qc_backfill_and_init_commands(tmp_path, store):
    _, output = command("qc", write(tmp_path / "mill/2024-01-01.qtx", QTX), "--store", store)
    assert "1 pass, 1 fail" in output
    write(tmp_path / "mill/2024-01-02.qtx", record("Navy", "c", GOOD))
    job = write(
        tmp_path / "job.toml", 'store = "other"\n[qc]\nsource = "mill/{date}.qtx"\nlimit = 9\n'
    )
    command("backfill", job, "--from", "2024-01-01", "--to", "2024-01-02")
    assert verdicts(tmp_path / "other") == [("a", "pass"), ("b", "pass"), ("c", "pass")]
    write(tmp_path / "lots.csv", TABLE)
    write(tmp_path / "library.qtx", record("Navy", None, NAVY))
    assert scan_folder(tmp_path).sources == {
        "qc": ["lots.csv", "mill/{date}.qtx"],
        "spectra": ["library.qtx"],
    }


def test_a_curve_that_ends_in_empty_cells_has_its_own_grid(tmp_path, store):
    curve = format_curve(NAVY)
    text = f"id,standard,390,{','.join(map(str, NM))}\nN,,9,{curve}\na,N,,{curve}\n"
    qc(write(tmp_path / "a.csv", text), store)
    assert sorted(table(store, "curves")["grid"]) == ["390:700:10", "400:700:10"]


@pytest.mark.parametrize("values", [["45.5", "45", "45.25", "45.75"], ["45", "46"]])
def test_a_table_cut_in_its_last_number_is_refused_whatever_its_decimals(tmp_path, store, values):
    bands = range(400, 701, 10)
    curve = ",".join(values[index % len(values)] for index in range(len(bands) - 1))
    head = f"standard,batch,{','.join(map(str, bands))}\n"
    text = f"{head}A,,{curve},{values[-1]}\nA,1,{curve},{values[-1]}"
    with pytest.raises(InputError, match="cut short"):
        qc(write(tmp_path / "cut.csv", text[: text.rindex(",") + 2]), store)
    assert qc(write(tmp_path / "whole.csv", text), store).failed == 0
