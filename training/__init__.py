"""Train the networks and rebuild the tables that ship with dyelot. See docs/methods.md."""
