"""Decode a photo and downsample it to the small sRGB images from which palettes are extracted."""
