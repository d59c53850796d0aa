"""Read a catalogue's source, whichever kind it is."""

import os
from collections.abc import Sequence

from dyelot.catalogues.exports import EXPORTS
from dyelot.catalogues.exports.colourways import read_export
from dyelot.catalogues.folder import has_photos, read_bucket, read_folder
from dyelot.catalogues.listing import Listing
from dyelot.catalogues.sheet import listing_fields, read_sheet
from dyelot.errors import InputError
from dyelot.remote.copies import existing, is_bucket_folder, local_copy
from dyelot.settings import Settings
from dyelot.tables.read import open_table


def check_source(settings: Settings) -> None:
    """Raise for what can be seen to be wrong without reading a listing."""
    listing_fields(settings.catalogue)
    source = _find_listing(settings)
    if os.path.isdir(source) and not has_photos(source):
        raise InputError(f"{source} holds no photos")


def _find_listing(settings: Settings) -> str:
    """Return the one source that the settings name."""
    if settings.catalogue.source is None:
        raise InputError("name a folder or a listing, here or as `source` under [catalogue]")
    source, *others = existing((settings.catalogue.source,), settings.downloads)
    if others:
        raise InputError(
            f"a feed has one listing a day, and {settings.catalogue.source} matches several"
        )
    return source


def read_listing(settings: Settings) -> Listing:
    """Read a folder of photos, a shop's export, or any table that names photos."""
    source = _find_listing(settings)
    catalogue = settings.catalogue
    if os.path.isdir(source):
        return read_folder(source)
    if is_bucket_folder(source, settings.downloads):
        return read_bucket(source, settings.downloads)
    fields = listing_fields(catalogue)
    # Whoever maps these has an idea of their own of what an item is.
    exports = () if catalogue.map.keys() & {"item_id", "image", "sku"} else EXPORTS

    def score(cells: Sequence[str]) -> float:
        found = fields.score(cells)
        if not found:
            return 0
        return found + sum(export.score(cells) for export in exports)

    with (
        local_copy(source, settings.downloads) as path,
        open_table(path, score, encoding=catalogue.encoding, name=source) as table,
    ):
        for export in exports:
            if export.score(table.header):
                return read_export(export, table, source, catalogue)
        return read_sheet(table, source, catalogue)
