"""Give each item its colour from the best source: a correction, a measurement or a photo."""
