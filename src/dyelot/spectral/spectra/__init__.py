"""Measured reflectance: reading it, its colour, and reducing it to a few numbers."""
