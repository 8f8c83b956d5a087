"""What people say about wells: labelled intervals, and verdicts on events."""
