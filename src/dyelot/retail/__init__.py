"""A retailer's sales and stock: reading the exports, and counting each line once."""
