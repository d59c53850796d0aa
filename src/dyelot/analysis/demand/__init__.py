"""What was wanted, as against what sold: by style, week, price and stock."""
