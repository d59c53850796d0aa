"""Sales trends by colour: shares over time, significant changes, appeal and forecasts."""
