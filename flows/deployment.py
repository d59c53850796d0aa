"""Deploy a job to the user's own Prefect server."""

from pathlib import Path
from typing import Any

from prefect import get_client
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType

from dyelot.errors import InputError
from dyelot.flows.job import job_flow
from dyelot.pipeline.jobs.schedule import to_prefect_cron
from dyelot.settings import Settings


def has_server() -> bool:
    """Return whether the environment or the Prefect profile names a Prefect server."""
    return bool(get_current_settings().api.url)


def deploy_job(config: Path, settings: Settings, pool: str, name: str) -> None:
    """Create or update the Prefect deployment `name`, which runs the job on a work pool.

    Each run reads the config file again from the same absolute path. The deployment has no
    concurrency limit, because a crashed run would keep its slot. The store's lock already stops
    runs from overlapping.
    """
    with get_client(sync_client=True) as client:
        try:
            client.read_work_pool(pool)
        except ObjectNotFound:
            raise InputError(
                f"the Prefect server has no work pool named {pool!r}. Create it with `prefect "
                "work-pool create`, or give an existing work pool with --pool."
            ) from None
    schedule = None
    if settings.schedule:
        cron, timezone, day_or = to_prefect_cron(settings.schedule, settings.timezone)
        schedule = Cron(cron, timezone=timezone, day_or=day_or)
    deployment: Any = job_flow.to_deployment(
        name,
        schedule=schedule,
        parameters={"config": str(config.absolute())},
        work_pool_name=pool,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    deployment.apply()
