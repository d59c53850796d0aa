"""Read a catalogue's source, whichever kind it is."""

import os

from dyelot.catalogues.folder import read_folder
from dyelot.catalogues.listing import Listing
from dyelot.catalogues.sheet import listing_fields, read_sheet
from dyelot.errors import InputError
from dyelot.files import is_url
from dyelot.settings import CatalogueSettings
from dyelot.tables.read import open_table


def read_listing(settings: CatalogueSettings) -> Listing:
    """Read `settings.source`: a folder of photos, or a table that names them."""
    source = settings.source
    if source is None:
        raise InputError("name a folder or a listing, here or as `source` under [catalogue]")
    if os.path.isdir(source):
        return read_folder(source)
    if not is_url(source) and not os.path.exists(source):
        raise InputError(f"{source}: there is no such file or folder")
    with open_table(source, listing_fields(settings).score, encoding=settings.encoding) as table:
        return read_sheet(table, source, settings)
