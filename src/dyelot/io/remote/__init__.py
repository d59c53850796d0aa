"""Access to remote files: web servers and object storage."""
