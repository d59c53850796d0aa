"""Colour quality control: compare measured dye batches with their colour standards."""
