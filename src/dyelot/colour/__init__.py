"""Colour spaces, colour differences and colour names."""
