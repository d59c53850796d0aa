"""A retailer's products: catalogue listings, each item's colour, and colour cards."""
