"""Counts of stock: reading exports of them, and keeping each once."""
