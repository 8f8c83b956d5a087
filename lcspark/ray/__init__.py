"""Fits on Ray Train and sweeps on Ray Tune. Ray itself is imported only once a cluster is wanted."""
