"""The commands that work on files and feeds, with no lake."""
