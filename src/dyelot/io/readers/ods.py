"""Outline the sheets of an OpenDocument workbook."""

from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from dyelot.io.readers.sheet_layout import Merge, Outline

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def outline_ods(book: ZipFile) -> dict[str, Outline]:
    """Return each sheet's outline by its title."""
    outlines = {}
    sheet, top = Outline(), 0
    with book.open("content.xml") as file:
        for _, element in iterparse(file):
            if element.tag == f"{_TABLE}table-row":
                _add_row(sheet, element, top)
                top += _count(element, "rows-repeated")
                element.clear()
            elif element.tag == f"{_TABLE}table":
                outlines[element.attrib[f"{_TABLE}name"]] = sheet
                sheet, top = Outline(), 0
    return outlines


def _add_row(sheet: Outline, row: Element, top: int) -> None:
    down = _count(row, "rows-repeated")
    column = 0
    for cell in row:
        across = _count(cell, "columns-repeated")
        if len(cell) or any(key.endswith("}value-type") for key in cell.attrib):
            sheet.height = top + down
            sheet.width = max(sheet.width, column + across)
            sheet.filled += down * across
            sheet.text_bytes += down * across * sum(map(len, cell.itertext()))
            spanned = _count(cell, "rows-spanned")
            if spanned > 1:
                sheet.merges.append(Merge(column, top, top + spanned - 1))
        column += across


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", "1"))
