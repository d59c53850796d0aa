"""Which pixels of a photo show the product."""
