"""Read and store a retailer's colour card, and match items to the card's named colours."""
