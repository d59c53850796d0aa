"""Segment a photo: find the mask of the pixels that show the product."""
