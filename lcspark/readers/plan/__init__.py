"""Deciding how each file is to be read, before any is read in full."""
