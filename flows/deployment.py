"""Put a job on a team's own Prefect server."""

from pathlib import Path
from typing import Any

from prefect import get_client
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType

from dyelot.errors import InputError
from dyelot.flows.job import job_flow
from dyelot.pipeline.jobs.schedule import portable_cron
from dyelot.settings import Settings


def has_server() -> bool:
    """Whether the user has configured a server."""
    return bool(get_current_settings().api.url)


def deploy_job(config: Path, settings: Settings, pool: str, name: str) -> None:
    """Create or update a deployment. Each run reads the config afresh, at this same path.

    It has no concurrency limit, whose slot would outlast a crash: the store's lock does that job.
    """
    with get_client(sync_client=True) as client:
        try:
            client.read_work_pool(pool)
        except ObjectNotFound:
            raise InputError(f"the server has no work pool {pool!r}") from None
    schedule = None
    if settings.schedule:
        line, timezone, day_or = portable_cron(settings.schedule, settings.timezone)
        schedule = Cron(line, timezone=timezone, day_or=day_or)
    deployment: Any = job_flow.to_deployment(
        name,
        schedule=schedule,
        parameters={"config": str(config.absolute())},
        work_pool_name=pool,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    deployment.apply()
