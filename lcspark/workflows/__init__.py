"""Whole jobs as plain functions, with no engine of their own."""
