"""Measure the size and find the merged cells of each sheet in an OpenDocument (ODS) workbook."""

from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from dyelot.io.readers.sheet_layout import MergedRange, SheetLayout

_TABLE_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_ods_layouts(book: ZipFile) -> dict[str, SheetLayout]:
    """Return the size and merged cells of each sheet in an ODS file, by sheet title."""
    layouts = {}
    layout, row_index = SheetLayout(), 0
    with book.open("content.xml") as file:
        for _, element in iterparse(file):
            if element.tag == f"{_TABLE_NAMESPACE}table-row":
                _add_row(layout, element, row_index)
                row_index += _count_attribute(element, "rows-repeated")
                element.clear()
            elif element.tag == f"{_TABLE_NAMESPACE}table":
                layouts[element.attrib[f"{_TABLE_NAMESPACE}name"]] = layout
                layout, row_index = SheetLayout(), 0
    return layouts


def _add_row(layout: SheetLayout, row: Element, row_index: int) -> None:
    """Update a sheet's layout with the filled and merged cells of one `table-row` element."""
    row_repeats = _count_attribute(row, "rows-repeated")
    column = 0
    for cell in row:
        column_repeats = _count_attribute(cell, "columns-repeated")
        if len(cell) or any(key.endswith("}value-type") for key in cell.attrib):
            layout.height = row_index + row_repeats
            layout.width = max(layout.width, column + column_repeats)
            layout.filled_cells += row_repeats * column_repeats
            layout.text_bytes += row_repeats * column_repeats * sum(map(len, cell.itertext()))
            rows_spanned = _count_attribute(cell, "rows-spanned")
            if rows_spanned > 1:
                layout.merges.append(MergedRange(column, row_index, row_index + rows_spanned - 1))
        column += column_repeats


def _count_attribute(element: Element, attribute: str) -> int:
    """Return a count such as `table:number-rows-repeated` from an element. The default is 1."""
    return int(element.get(f"{_TABLE_NAMESPACE}number-{attribute}", "1"))
