"""Name each flow run after its feed and date, such as "sales web 2026-03-01"."""

import re
from collections.abc import Mapping
from typing import Any

from prefect.runtime import deployment, flow_run

from dyelot.arguments import as_date, as_optional_text
from dyelot.errors import DyelotError
from dyelot.io.dated import fill_date
from dyelot.pipeline.loads import KINDS
from dyelot.settings import as_settings

_RANDOM_NAME = re.compile("[a-z]+-[a-z]+")  # as Prefect makes them: "brave-otter"


def run_name(flow_name: str) -> str:
    """Return the name to show for the current flow run, such as "sales web 2026-03-01".

    A deployment's run keeps any name that the user gave it when starting it.
    """
    if deployment.id and not _RANDOM_NAME.fullmatch(flow_run.name):
        return str(flow_run.name)
    try:
        return _describe_run(flow_name, flow_run.parameters)
    except DyelotError:  # a wrong argument, which the flow itself reports
        return flow_name


def _describe_run(flow_name: str, parameters: Mapping[str, Any]) -> str:
    """Return a name for a flow run, such as "sales web 2026-03-01".

    It joins the flow's name, the names that the data is loaded under (the `feed` or `dataset`
    settings), and the date or range of dates. The date is today if the parameters give none.
    """
    settings = as_settings(parameters.get("settings"), parameters.get("config"))
    date_parameters = [
        name for name in ("date", "first", "last") if parameters.get(name) is not None
    ]
    dates = [as_date(parameters[name], name, settings.timezone) for name in date_parameters]
    dates = dates or [settings.today()]
    if flow_name in KINDS:
        dataset = as_optional_text(parameters.get("dataset"), "dataset")
        feeds_or_datasets = [dataset or KINDS[flow_name].series_name(settings)]
    elif "config" in parameters:  # a job or a backfill
        feeds_or_datasets = [
            kind.series_name(settings) for kind in KINDS.values() if kind.sources(settings)
        ]
    else:
        feeds_or_datasets = []
    names = ", ".join(
        dict.fromkeys(fill_date(name, dates[-1]) for name in feeds_or_datasets if name)
    )
    return " ".join(filter(None, [flow_name, names, " to ".join(map(str, dates))]))
