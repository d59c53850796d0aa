"""A buy plan: how to spread a number of units over colours."""
