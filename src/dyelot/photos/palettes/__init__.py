"""Extract a palette: cluster the pixels of a product into colours, and classify and name them."""
