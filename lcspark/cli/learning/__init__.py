"""The commands that learn from labels."""
