"""From a file's stamps to UTC: which columns hold the time, their dates, and the rig's clock."""
