"""`dyelot calibrate`, which needs no Prefect."""

from dyelot.feedback.summary import Summary
from dyelot.pipeline.loads.calibrate import CALIBRATE, record_words
from dyelot.pipeline.loads.open_load import open_load
from dyelot.settings import Settings


def calibrate(settings: Settings) -> Summary:
    """Save the retailer's own colour words, and republish the items with those words applied."""
    with open_load(CALIBRATE, settings) as load:
        record_words(load, settings.calibrate)
        load.stage_tables()
        summary = load.commit()
        load.writer.mirror(settings.mirror, settings.downloads)
    return summary
