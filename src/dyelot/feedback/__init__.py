"""What a run tells its user: progress on the way, and a summary at the end."""
