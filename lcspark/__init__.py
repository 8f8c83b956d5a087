"""Finds lost circulation in rig sensor logs."""
