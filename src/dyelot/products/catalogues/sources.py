"""Read a catalogue's source, whichever kind it is."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from dyelot.errors import InputError
from dyelot.io.readers.fields import Fields
from dyelot.io.readers.read import open_table
from dyelot.io.readers.table import HeaderScore, Table
from dyelot.io.remote.copies import existing_files, is_bucket_folder, local_copy
from dyelot.products.catalogues.exports import EXPORTS
from dyelot.products.catalogues.exports.colourways import read_export
from dyelot.products.catalogues.exports.export import Export
from dyelot.products.catalogues.exports.shopify_json import read_products_json
from dyelot.products.catalogues.folder import has_photos, read_bucket, read_folder
from dyelot.products.catalogues.listing import Listing
from dyelot.products.catalogues.parts import joined_parts
from dyelot.products.catalogues.sheet import listing_fields, read_sheet
from dyelot.settings import CatalogueSettings, Settings


def check_source(settings: Settings) -> None:
    """Raise for what can be seen to be wrong without reading a listing."""
    listing_fields(settings.catalogue)
    source, *_ = _find_listing(settings)
    if os.path.isdir(source) and not has_photos(source):
        raise InputError(f"{source} holds no photos")


def _find_listing(settings: Settings) -> list[str]:
    """Return the folder or the file that the settings name, or the parts of one listing."""
    source = settings.catalogue.source
    if not source:
        raise InputError("name a folder or a listing, here or as `source` under [catalogue]")
    named = (source,) if isinstance(source, str) else source
    parts = list(dict.fromkeys(existing_files(named, settings.downloads)))
    if len(parts) == 1:
        return parts
    if any(map(os.path.isdir, parts)) or len(set(map(os.path.dirname, parts))) > 1:
        raise InputError(
            f"a feed has one listing a day, and {parts[0]} and {parts[-1]} are not parts of one: "
            "those are files in one folder"
        )
    return parts


def read_listing(settings: Settings) -> Listing:
    """Read a folder of photos, a shop's export, or any table that names photos."""
    sources = _find_listing(settings)
    if os.path.isdir(sources[0]):
        listing = read_folder(sources[0])
    elif is_bucket_folder(sources[0], settings.downloads):
        listing = read_bucket(sources[0], settings.downloads)
    else:
        listing = _read_tables(sources, settings)
    prefix = settings.catalogue.id_prefix
    return listing.prefixed(prefix) if prefix else listing


def _read_tables(sources: list[str], settings: Settings) -> Listing:
    catalogue = settings.catalogue
    fields = listing_fields(catalogue)
    exports = _exports(catalogue)

    def score(cells: Sequence[str]) -> float:
        found = fields.score(cells)
        if not found:
            return 0
        return found + sum(export.score(cells) for export in exports)

    def export_of(table: Table) -> Export | None:
        return next((export for export in exports if export.score(table.header)), None)

    with ExitStack() as files:
        parts = []
        for source in sources:
            part = files.enter_context(_opened(source, score, settings))
            if len(sources) > 1:  # read it now, so that a fault names this part
                part = replace(part, rows=part.rows.collect().lazy())
            parts.append(part)
        export = export_of(parts[0])
        if others := [part.name for part in parts if export_of(part) is not export]:
            raise InputError(
                f"{parts[0].name} and {others[0]} are of different kinds, so they are not parts "
                "of one listing. Give each its own --feed."
            )
        if export is None:
            return read_sheet(joined_parts(parts, fields), sources[0], catalogue)
        table = joined_parts(parts, Fields(export.fields, {}))
        return read_export(export, table, sources[0], catalogue)


def _exports(settings: CatalogueSettings) -> list[Export]:
    """Whoever maps ids, photos or SKUs has an idea of their own of what an item is."""
    if "item_id" in settings.map:
        return []
    if settings.map.keys() & {"image", "sku"}:
        return [export for export in EXPORTS if export.takes_map]
    return list(EXPORTS)


@contextmanager
def _opened(source: str, score: HeaderScore, settings: Settings) -> Iterator[Table]:
    encoding = settings.catalogue.encoding
    with local_copy(source, settings.downloads) as path:
        if products := read_products_json(path, source, encoding):
            yield products
        else:
            with open_table(path, score, encoding=encoding, name=source) as table:
                yield table
