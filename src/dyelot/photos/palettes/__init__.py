"""From the pixels of a product to its named colours."""
