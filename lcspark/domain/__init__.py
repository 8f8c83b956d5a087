"""The words that every layer shares: channels, rig states, events, tables and settings."""
