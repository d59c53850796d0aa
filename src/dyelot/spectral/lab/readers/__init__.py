"""Readers for the file formats that hold colour standards and dye batches."""
