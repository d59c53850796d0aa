"""A buyer's own card of named colours: reading it, keeping it, and matching items to it."""
