"""Whatever is not on this machine: web servers and object storage."""
