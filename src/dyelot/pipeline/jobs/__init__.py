"""Jobs and their upkeep: config, dates, schedule, locking, alerts, backfill, undo and repair."""
