"""The one time grid: a bin is (t - 5 s, t] of UTC, stamped t."""

BIN_S = 5
BIN_US = BIN_S * 1_000_000
HOLD_BINS = 60 // BIN_S  # a reading stands for at most a minute
BINS_PER_MINUTE = 60 // BIN_S
BINS_PER_HOUR = 3600 // BIN_S
