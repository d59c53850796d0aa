"""A synthetic shop, to try dyelot on."""
