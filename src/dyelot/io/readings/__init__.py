"""How a feed's exports are read: its vocabulary, its stored reading, SQL and bad lines."""
