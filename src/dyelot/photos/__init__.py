"""From a photo to its palette: decoding, finding the product, and clustering its colours."""
