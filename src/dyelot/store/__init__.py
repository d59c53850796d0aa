"""The store: a folder of Parquet tables, which is changed only through atomic commits."""
