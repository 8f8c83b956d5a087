-- The events with no verdict yet, newest first. Fill in the last column and give the file to `lcspark label`.
SELECT * FROM judged_events WHERE verdict IS NULL ORDER BY alarm_time DESC, well
