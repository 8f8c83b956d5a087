"""Keeping a lake's results up to date: scoring what is new, the model that does it, and housekeeping."""
