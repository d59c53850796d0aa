"""An item's colour, from whichever source knows best: a correction, a spectrum or a photo."""
