"""`report.html`: the trends, for a buyer."""
