"""Each kind of stored model: how it scores a tick, and how it is saved and loaded."""
