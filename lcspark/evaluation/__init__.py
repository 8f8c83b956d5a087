"""Judging a model fairly: what the labels say, splits by well, and the figures that a user feels."""
