"""Find a catalogue's source and read it: a folder of photos, a shop's export or a plain table."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from dyelot.errors import InputError
from dyelot.io.dated import Query
from dyelot.io.frames import is_frame
from dyelot.io.readers.fields import Fields
from dyelot.io.readers.table import HeaderScore, Table
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.feed_readings import FeedReadings, header_key
from dyelot.io.readings.headings import find_heading
from dyelot.io.readings.opening import open_feed_table
from dyelot.io.readings.reading import Reading
from dyelot.io.readings.vocabulary import load_vocabulary
from dyelot.io.remote.find_files import existing_files, is_bucket_folder, is_table_of_many_files
from dyelot.io.remote.source_files import SourceFile, fetch_files
from dyelot.io.urls import is_database_url, is_url
from dyelot.products.catalogues.exports import EXPORTS
from dyelot.products.catalogues.exports.colourways import read_export
from dyelot.products.catalogues.exports.export import Export
from dyelot.products.catalogues.exports.shopify_json import read_products_json
from dyelot.products.catalogues.folder import has_photos, read_bucket, read_folder
from dyelot.products.catalogues.listing import Listing
from dyelot.products.catalogues.listing_file import finish_listing, mapped_headings
from dyelot.products.catalogues.locations import resolve_locations
from dyelot.products.catalogues.multipart import concat_parts
from dyelot.products.catalogues.plain_listing import listing_fields, read_plain_listing
from dyelot.settings import CatalogueSettings, DownloadSettings


def check_source(options: CatalogueSettings, downloads: DownloadSettings) -> None:
    """Raise InputError early for a catalogue's obvious mistakes, such as a missing file.

    The listing itself is not read.
    """
    FeedReadings(load_vocabulary("catalogue"), Reading.from_settings(options))  # checks --map
    source = _find_listing(options, downloads)[0]
    if os.path.isdir(source) and not (
        is_table_of_many_files(source, downloads) or has_photos(source)
    ):
        raise InputError(f"{source} holds no photos")


def fetch_listing(
    options: CatalogueSettings,
    downloads: DownloadSettings,
    cleanup: ExitStack,
    query: Query | None = None,
) -> list[SourceFile]:
    """Return the listing's files, after downloading any that are remote.

    A folder of photos in a bucket is not copied. Its photos are downloaded as they are measured.
    """
    locations = _find_listing(options, downloads)
    if is_bucket_folder(locations[0], downloads) and not is_table_of_many_files(
        locations[0], downloads
    ):
        return [SourceFile.in_place(locations[0])]
    return fetch_files(locations, downloads, cleanup, query)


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
    files: Sequence[SourceFile],
    readings: FeedReadings,
    options: CatalogueSettings,
    downloads: DownloadSettings,
    *,
    describe_columns: bool = False,
) -> Listing:
    """Return the items and photos of the source that `fetch_listing` returned.

    The reading with which a table was read is added to `readings`. With `describe_columns`, the
    summary has the rows under each value of the columns that are not used.
    """
    first = files[0].path
    if is_url(first):  # only a folder in a bucket has no local copy
        listing = read_bucket(first, downloads)
    elif os.path.isdir(first):
        listing = read_folder(first)
    else:
        listing = _read_tables(files, readings, options, describe_columns)
    return listing.with_id_prefix(options.id_prefix) if options.id_prefix else listing


def _read_tables(
    files: Sequence[SourceFile],
    readings: FeedReadings,
    options: CatalogueSettings,
    describe_columns: bool,
) -> Listing:
    """Read one or more table files as one listing, in a shop's format if the header shows one."""
    score_header = _header_scorer(readings)
    location = files[0].location
    if is_database_url(location) or is_frame(location):  # its photos' paths start in this folder
        location = os.path.abspath("listing")
    resolve = partial(resolve_locations, source=location, image_base=options.image_base)
    with ExitStack() as open_files:
        parts = []
        for source in files:
            products = read_products_json(source.path, source.location, options.encoding)
            part = products or open_files.enter_context(
                open_feed_table(source, readings, score_header, options.encoding)
            )
            if len(files) > 1:  # read the rows now, so that an error names this part
                part = replace(part, rows=part.rows.collect().lazy())
            parts.append(part)
        named = _named_headings(readings.for_header(header_key(parts[0].header)).combined())
        export = _recognise_export(parts[0], named)
        if others := [part.name for part in parts if _recognise_export(part, named) is not export]:
            raise InputError(
                f"{parts[0].name} and {others[0]} are exports of different kinds, so they are not "
                "parts of one listing. Load each file with its own --feed."
            )
        columns = {
            f: name for f, name in named.items() if not name or find_heading(parts[0].header, name)
        }
        table = concat_parts(
            parts, Fields(export.fields, {}) if export else listing_fields(columns)
        )
        file = FeedFile(
            table,
            readings,
            None,
            score_header=score_header,
            skip_bad=options.skip_bad,
            timezone=None,
        )
        mapped = mapped_headings(file)
        export = _recognise_export(table, mapped)
        listing = (
            read_export(export, file, mapped, resolve)
            if export
            else read_plain_listing(file, mapped, resolve)
        )
        finish_listing(file, describe_columns=describe_columns)
    return listing


def _header_scorer(readings: FeedReadings) -> HeaderScore:
    """Return a function that scores how likely a row is to be the header of a listing."""
    known = [readings.flags, *(reading for _, reading in readings.candidates())]
    all_fields = [listing_fields(_named_headings(reading)) for reading in known]

    def score_header(cells: Sequence[str]) -> float:
        score = max(fields.score(cells) for fields in all_fields)
        return score and score + sum(export.score(cells) for export in EXPORTS)

    return score_header


def _named_headings(reading: Reading) -> dict[str, str]:
    """Return what a reading names for each field of an item."""
    fields = listing_fields({}).usual_names
    return {field: "".join(sources) for field, sources in reading.map.items() if field in fields}


def _recognise_export(table: Table, mapped: Mapping[str, str]) -> Export | None:
    """Return the shop system's export format that the table's header matches, or None.

    A user who chooses the id column with `--map` has decided what an item is, which rules out every
    shop format. Choosing the photo or SKU column leaves only the formats that allow it.
    """
    for export in () if "item_id" in mapped else EXPORTS:
        if (export.allows_column_mapping or not mapped.keys() & {"image", "sku"}) and export.score(
            table.header
        ):
            return export
    return None
