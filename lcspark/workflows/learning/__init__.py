"""What `features`, `train` and `evaluate` are made of: labelled wells, their windows, the fits and the replays."""
