"""Compiled numerics that know nothing of colour."""
