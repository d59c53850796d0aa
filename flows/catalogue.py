"""The catalogue flow: from a listing and its photos to each item's palette and colour family."""

from collections.abc import Sequence

from dyelot.arguments import DateLike, PathLike
from dyelot.feedback.summary import Summary
from dyelot.flows.decorator import flow
from dyelot.flows.publishing import publish_load
from dyelot.io.frames import Source
from dyelot.pipeline.loads.catalogue import CATALOGUE
from dyelot.pipeline.loads.open_load import open_load
from dyelot.settings import Settings, as_settings
from dyelot.tasks.catalogue import fetch_catalogue, read_colour_rules, read_listing, record_listing
from dyelot.tasks.cluster import Compute
from dyelot.tasks.photos import PhotoOptions, measure_photos


@flow("catalogue")
def catalogue_flow(
    source: Source | Sequence[Source] | None = None,
    store: PathLike | None = None,
    *,
    date: DateLike | None = None,
    confirm: bool = False,
    settings: Settings | None = None,
) -> Summary:
    """Load a shop's product catalogue, measure its photos, and publish each item's colours.

    `source` is a folder of photos or a table of products. It must hold every item that the shop
    offers on `date`, which is today by default. An item that is missing is marked as no longer on
    sale. The setting `feed` names the shop, if there are several. `source` and `store` override the
    `settings`.

    Unless `confirm` is set, the catalogue is refused as probably incomplete if it has lost:
    - over half of the shop's items, or
    - a whole subfolder with many photos.
    """
    changes = {"source": source, "confirm": confirm or None}
    settings = as_settings(settings).override(store=store, catalogue=changes)
    options, downloads = settings.catalogue, settings.downloads
    photo_options = PhotoOptions(settings.palette, downloads, options.photo_timeout)
    compute = Compute(settings.workers, settings.cluster)
    with open_load(CATALOGUE, settings, date) as load:
        files = fetch_catalogue(load, options, downloads)
        rules = read_colour_rules(load, files, options, settings.calibrate.words)
        listing = read_listing(load, files, options, downloads)
        photos = measure_photos(load, listing, photo_options, compute)  # a task for each batch
        load = record_listing(load, listing, photos, rules, options)
        return publish_load(load, settings.mirror, downloads)
