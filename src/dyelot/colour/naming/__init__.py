"""Words for colours: a family, a shade within it, and a name from the xkcd survey."""
