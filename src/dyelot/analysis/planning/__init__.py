"""The buy plan: how to spread a season's units over colours or items, and what to advise."""
