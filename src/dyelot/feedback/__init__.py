"""What a run reports to its user: its progress while it works, and a summary at the end."""
