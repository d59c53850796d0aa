"""Sales lines: reading them, counting each once, and matching them to items."""
