"""Commented configs for real jobs."""
