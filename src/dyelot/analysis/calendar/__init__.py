"""The one calendar behind demand, trends and plans: weeks, months and the 4-5-4 retail year."""
