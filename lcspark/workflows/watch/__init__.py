"""Live scoring: lines as they arrive, a well that is followed through them, and the state that outlasts a restart."""
