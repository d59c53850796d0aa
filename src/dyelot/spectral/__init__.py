"""Spectrophotometer measurements: reducing spectra, and judging dye batches."""
