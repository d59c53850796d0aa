"""How large a table may be. A small file can unpack to more than any memory or disk holds."""

from dyelot.errors import InputError

MEGABYTE = 1_000_000
LONGEST_LINE = 16 * MEGABYTE
MOST_UNPACKED = 4000 * MEGABYTE  # of a gzipped file
MOST_REPETITIVE = 1000 * MEGABYTE  # of one that packs over `TIGHTEST` times, as no export does
TIGHTEST = 100
MOST_UNPACKED_LINES = 30_000_000
MOST_WORKBOOK = 1000 * MEGABYTE  # unpacked
MOST_WORKBOOK_CELLS = 50_000_000
MOST_MERGED_CELLS = 5_000_000
MOST_DOCUMENT = 250 * MEGABYTE  # of JSON that is not in lines
MOST_DOCUMENT_VALUES = 10_000_000
MOST_REPEATED = 1000 * MEGABYTE  # of text that is stored once and stands in many cells
MOST_RECORD_CELLS = 100_000_000  # of JSON and XML
MOST_FIELDS = 20_000  # of JSON and XML
MOST_COLUMNS = 200_000  # of delimited text
MOST_MISSING_CELLS = 20_000_000  # of small delimited text, unless its header is narrow
SMALL_TEXT = 100 * MEGABYTE
NARROW = 200  # columns

_FEW_CELLS = 5_000_000  # so many may be as empty as they like
_SPARSEST = 100  # cells for each that is filled


def refuse_over(name: str, count: int, limit: int, what: str) -> None:
    """Raise if a file has more of something than its limit."""
    if count > limit:
        raise InputError(f"{name} has over {limit:,} {what}, which is the limit. Split the file.")


def is_too_sparse(cells: int, filled: int) -> bool:
    """Whether a table is vast and nearly empty. Its empty cells would take memory too."""
    return cells > max(_FEW_CELLS, _SPARSEST * filled)
