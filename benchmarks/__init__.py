"""Every figure in docs/benchmarks.md: `python -m benchmarks DATA [NAME...]`."""
