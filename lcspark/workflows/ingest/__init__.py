"""Rig files into the lake's `readings`, and out again."""
