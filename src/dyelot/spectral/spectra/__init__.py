"""Read reflectance spectra, compute their colours, and compress each to a few coefficients."""
