"""Stores of format 1: reading them, checking them, and migrating them to format 2.

Only `dyelot.store.older_formats` imports this package. Users skip releases, so nothing here runs a
model or derives a table.
"""
