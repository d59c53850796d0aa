"""The model of demand by item and week, on which appeal, the trends and the plan all rest."""
