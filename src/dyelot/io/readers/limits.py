"""Size limits for users' tables, since a small file can expand to fill all memory or disk."""

from dyelot.errors import InputError

MEGABYTE = 1_000_000
MAX_LINE_BYTES = 16 * MEGABYTE

# Gzipped files. No real export compresses by more than MAX_COMPRESSION_RATIO, so a file that does
# has a lower limit on its unpacked size.
MAX_UNPACKED_BYTES = 4000 * MEGABYTE
MAX_HIGHLY_COMPRESSED_BYTES = 1000 * MEGABYTE
MAX_COMPRESSION_RATIO = 100
MAX_UNPACKED_LINES = 30_000_000

# Workbooks.
MAX_WORKBOOK_BYTES = 1000 * MEGABYTE  # when unpacked
MAX_WORKBOOK_CELLS = 50_000_000
MAX_MERGED_CELLS = 5_000_000

# JSON documents, which unlike JSON Lines are parsed whole.
MAX_DOCUMENT_BYTES = 250 * MEGABYTE
MAX_DOCUMENT_VALUES = 10_000_000

# Text that a workbook or a JSON file stores once, but that is copied into many cells.
MAX_REPEATED_TEXT_BYTES = 1000 * MEGABYTE

# The records of JSON and XML files.
MAX_RECORD_CELLS = 100_000_000
MAX_FIELDS = 20_000

# Delimited text. The cells that are missing from short lines are limited only in a file that is
# smaller than SMALL_FILE_BYTES and has more columns than MAX_NARROW_COLUMNS.
MAX_COLUMNS = 200_000
MAX_MISSING_CELLS = 20_000_000
SMALL_FILE_BYTES = 100 * MEGABYTE
MAX_NARROW_COLUMNS = 200

_SMALL_TABLE_CELLS = 5_000_000  # a table of up to this many cells is never too sparse
_MAX_CELLS_PER_FILLED_CELL = 100


def enforce_limit(file_name: str, count: int, limit: int, unit: str) -> None:
    """Raise `InputError` if `count` exceeds `limit`. `unit` names what is counted: "cells"."""
    if count > limit:
        raise InputError(
            f"{file_name} has over {limit:,} {unit}, which is the limit. Split the file."
        )


def is_too_sparse(total_cells: int, filled_cells: int) -> bool:
    """Return whether a table is both huge and nearly empty. Empty cells take memory too."""
    return total_cells > max(_SMALL_TABLE_CELLS, _MAX_CELLS_PER_FILLED_CELL * filled_cells)
