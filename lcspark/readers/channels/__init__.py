"""Which column is which sensor: its name, its numbers, and whether it is live."""
