"""The Prefect tasks that the flows are made of, with their batching, retries and workers."""

import os

from dyelot.io.proxy_variables import exempt_loopback_from_proxies

# Prefect sends usage analytics unless these variables are set before it is first imported.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
exempt_loopback_from_proxies()
