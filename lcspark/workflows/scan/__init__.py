"""Scoring in one process, with no lake."""
