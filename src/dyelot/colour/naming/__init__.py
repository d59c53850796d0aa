"""Colour naming: a family, a shade within the family, and a name from the xkcd colour survey."""
