"""Rebuild the fitted parameters that dyelot ships. See docs/methods.md."""
