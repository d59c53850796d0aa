"""From a file to the small sRGB pictures that palettes are made from."""
