"""Stores of format 1: reading them, checking them, and reshaping them into format 2.

Users skip releases, so nothing here runs a model or derives a table.
"""

from dyelot.store.format1.check import find_damage
from dyelot.store.format1.reshape import migrate
from dyelot.store.format1.store import OldStore, key_of, table_files

__all__ = ["OldStore", "find_damage", "key_of", "migrate", "table_files"]
