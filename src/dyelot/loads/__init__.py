"""The kinds of load, a file each."""
