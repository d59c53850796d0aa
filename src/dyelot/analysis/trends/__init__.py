"""Which colours sell: shares over time, verdicts and forecasts."""
