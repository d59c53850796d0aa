"""Prefect tasks: batching, retries and worker processes."""

import os

from dyelot.io.proxy_variables import keep_loopback_direct

# Prefect reports home unless it is told not to before its first import.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
keep_loopback_direct()
