"""A whole job: its config, its dates and its schedule, and taking a load back."""
