"""Export the workbook, and check it by reading it back with openpyxl."""

import openpyxl
import polars as pl
import pytest

import dyelot
from dyelot import InputError
from dyelot.io.readers import write_workbook
from dyelot.io.readers.write_workbook import OutputSheet, build_workbook
from tests.running import command, load, sell, table, trends, write


def rows_of(sheet):
    """Return a worksheet's rows as dictionaries from heading to cell."""
    header, *rows = sheet.iter_rows()
    return [{head.value: cell for head, cell in zip(header, row, strict=True)} for row in rows]


@pytest.mark.xdist_group("demo")
def test_the_demos_workbook_matches_the_stores_tables(demo, tmp_path):
    command("export", "--store", demo, "--out", tmp_path / "a.xlsx", "--category", "coats")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert book.sheetnames[:7] == [
        "Advice",
        "Families",
        "Shades",
        "Last week",
        "Trading",
        "Forecast",
        "Items",
    ]
    assert all(sheet.freeze_panes and sheet.auto_filter.ref for sheet in book)
    appeal = table(demo, "appeal").filter(category="Coats")
    appeal = appeal.filter(pl.col("verdict") != "too_few")
    families = [row for row in rows_of(book["Families"]) if row["Appeal"].value]
    found = {row["Family"].value: row["Appeal"].value for row in families}
    assert found == pytest.approx(dict(appeal["family", "appeal"].rows()))
    trading = rows_of(book["Trading"])
    revenue = table(demo, "trading").filter(category="Coats")["revenue"].sum()
    assert sum(row["Revenue"].value for row in trading) == pytest.approx(revenue)
    assert (trading[0]["Sell-through"].number_format, trading[0]["Period start"].is_date) == (
        "0.0%",
        True,
    )
    items = [row for row in rows_of(book["Items"]) if row["Hex"].value]
    assert len(items) == table(demo, "items").filter(category="Coats")["hex"].count()
    assert all(row["Swatch"].fill.fgColor.rgb[2:].lower() == row["Hex"].value[1:] for row in items)


def test_ids_and_titles_stay_text_and_stale_figures_get_a_warning(tmp_path, store):
    listing = "id,colour,title\n0017,red,=1+1\n12345678901234567890,blue,http://a.example\n"
    load(write(tmp_path / "l.csv", listing), store, map={"image": ""})
    sell(write(tmp_path / "s.csv", "date,sku\n2024-01-01,0017\n"), store)
    trends(store)
    sell(write(tmp_path / "s.csv", "date,sku\n2024-01-02,0017\n"), store)
    summary = dyelot.export(dyelot.Store(store), tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    cells = [row[name] for row in rows_of(book["Items"]) for name in ("Item", "Title")]
    assert [cell.value for cell in cells] == [
        "0017",
        "=1+1",
        "12345678901234567890",
        "http://a.example",
    ]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}
    assert "stale" in summary.notes[0] == book["Notes"]["A2"].value


def test_exceeding_an_excel_limit_raises_an_error_that_names_the_limit():
    with pytest.raises(InputError, match=r"1,048,576 rows.*--category"):
        build_workbook([OutputSheet("Items", pl.select(n=pl.int_range(1_048_576)))])
    with pytest.raises(InputError, match="32,768 characters under title"):
        build_workbook([OutputSheet("Items", pl.DataFrame({"title": ["x" * 32_768]}))])


def test_swatches_are_rounded_when_excel_has_too_few_formats(tmp_path, monkeypatch):
    monkeypatch.setattr(write_workbook, "_MAX_SWATCH_COLOURS", 2)
    inks = pl.Series(["#000000", "#070707", "#ff8001"])
    (tmp_path / "a.xlsx").write_bytes(
        build_workbook([OutputSheet("Items", inks.to_frame("Hex"), swatch_colours=inks)])
    )
    rows = rows_of(openpyxl.load_workbook(tmp_path / "a.xlsx")["Items"])
    assert [row["Swatch"].fill.fgColor.rgb[2:] for row in rows] == ["040404", "040404", "FC8404"]
