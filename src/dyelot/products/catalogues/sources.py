"""Find a catalogue's source and read it: a folder of photos, a shop's export or a plain table."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from dyelot.errors import InputError
from dyelot.io.readers.fields import Fields
from dyelot.io.readers.read import open_table
from dyelot.io.readers.table import HeaderScore, Table
from dyelot.io.remote.source_files import SourceFile, existing_files, fetch_file, is_bucket_folder
from dyelot.io.urls import is_url
from dyelot.products.catalogues.exports import EXPORTS
from dyelot.products.catalogues.exports.colourways import read_export
from dyelot.products.catalogues.exports.export import Export
from dyelot.products.catalogues.exports.shopify_json import read_products_json
from dyelot.products.catalogues.folder import has_photos, read_bucket, read_folder
from dyelot.products.catalogues.listing import Listing
from dyelot.products.catalogues.multipart import concat_parts
from dyelot.products.catalogues.plain_listing import listing_fields, read_plain_listing
from dyelot.settings import CatalogueSettings, DownloadSettings


def check_source(options: CatalogueSettings, downloads: DownloadSettings) -> None:
    """Raise InputError early for a catalogue's obvious mistakes, such as a missing file.

    The listing itself is not read.
    """
    listing_fields(options)
    source = _find_listing(options, downloads)[0]
    if os.path.isdir(source) and not has_photos(source):
        raise InputError(f"{source} holds no photos")


def fetch_listing(
    options: CatalogueSettings, downloads: DownloadSettings, cleanup: ExitStack
) -> list[SourceFile]:
    """Return the listing's files, after downloading any that are remote.

    A folder of photos in a bucket is not copied. Its photos are downloaded as they are measured.
    """
    locations = _find_listing(options, downloads)
    if is_bucket_folder(locations[0], downloads):
        return [SourceFile.in_place(locations[0])]
    return [fetch_file(location, downloads, cleanup) for location in locations]


def _find_listing(options: CatalogueSettings, downloads: DownloadSettings) -> list[str]:
    """Return the locations of the listing: one folder, one file, or several parts of one export."""
    if not options.source:
        raise InputError(
            "no catalogue was given. Name a folder or a listing, as an argument or as `source` "
            "under [catalogue]."
        )
    given = (options.source,) if isinstance(options.source, str) else options.source
    parts = list(dict.fromkeys(existing_files(given, downloads)))
    if len(parts) == 1:
        return parts
    if any(map(os.path.isdir, parts)) or len(set(map(os.path.dirname, parts))) > 1:
        raise InputError(
            f"{parts[0]} and {parts[-1]} cannot be loaded together. A feed has one listing a day, "
            "and a listing in several parts must be files in the same folder. Move the parts into "
            "one folder, or load each source with its own --feed."
        )
    return parts


def read_listing(
    files: Sequence[SourceFile], options: CatalogueSettings, downloads: DownloadSettings
) -> Listing:
    """Return the items and photos of the source that `fetch_listing` returned."""
    first = files[0].path
    if is_url(first):  # only a folder in a bucket has no local copy
        listing = read_bucket(first, downloads)
    elif os.path.isdir(first):
        listing = read_folder(first)
    else:
        listing = _read_tables(files, options)
    return listing.with_id_prefix(options.id_prefix) if options.id_prefix else listing


def _read_tables(files: Sequence[SourceFile], options: CatalogueSettings) -> Listing:
    """Read one or more table files as one listing, in a shop's format if the header shows one."""
    fields = listing_fields(options)
    exports = _possible_exports(options)

    def header_score(cells: Sequence[str]) -> float:
        """Score how likely a row of cells is to be the header of a listing or a shop's export."""
        score = fields.score(cells)
        if not score:
            return 0
        return score + sum(export.score(cells) for export in exports)

    def recognise_export(table: Table) -> Export | None:
        """Return the shop system's export format that the table's header matches, or None."""
        return next((export for export in exports if export.score(table.header)), None)

    with ExitStack() as open_files:
        parts = []
        for file in files:
            part = open_files.enter_context(_open_part(file, header_score, options.encoding))
            if len(files) > 1:  # read the rows now, so that an error names this part
                part = replace(part, rows=part.rows.collect().lazy())
            parts.append(part)
        export = recognise_export(parts[0])
        if others := [part.name for part in parts if recognise_export(part) is not export]:
            raise InputError(
                f"{parts[0].name} and {others[0]} are exports of different kinds, so they are not "
                "parts of one listing. Load each file with its own --feed."
            )
        if export is None:
            return read_plain_listing(concat_parts(parts, fields), files[0].location, options)
        table = concat_parts(parts, Fields(export.fields, {}))
        return read_export(export, table, files[0].location, options)


def _possible_exports(options: CatalogueSettings) -> list[Export]:
    """Return the shop formats that the file may be recognised as.

    A user who chooses the id column with `--map` has decided what an item is, which rules out every
    shop format. Choosing the photo or SKU column leaves only the formats that allow it.
    """
    if "item_id" in options.map:
        return []
    if options.map.keys() & {"image", "sku"}:
        return [export for export in EXPORTS if export.allows_column_mapping]
    return list(EXPORTS)


@contextmanager
def _open_part(file: SourceFile, header_score: HeaderScore, encoding: str) -> Iterator[Table]:
    """Open one file of a listing as a table. Shopify's `products.json` is flattened first."""
    if products := read_products_json(file.path, file.location, encoding):
        yield products
    else:
        with open_table(file.path, header_score, encoding=encoding, name=file.location) as table:
            yield table
