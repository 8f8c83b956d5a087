"""Following a loss from its alarm to its end."""
