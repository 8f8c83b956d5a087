"""The commands that fill a lake, score it and read it."""
