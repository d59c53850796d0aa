"""A synthetic shop with photos, sales, stock and spectra, for trying dyelot out."""
