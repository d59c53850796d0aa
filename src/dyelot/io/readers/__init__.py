"""Read users' tables, such as listings, sales and spectra, from any supported file format."""
