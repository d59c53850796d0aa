"""Dye batches against their standards."""
