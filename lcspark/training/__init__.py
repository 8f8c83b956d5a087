"""Learning from labelled wells: the `features`, `train`, `evaluate` and `sweep` jobs, and their parts."""
