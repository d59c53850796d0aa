"""One reader for users' tables: listings, sales and spectra."""
