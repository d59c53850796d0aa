"""The folder of Parquet tables, and the one way to change it."""
