"""Input and output: users' tables, local files, URLs and object storage."""
