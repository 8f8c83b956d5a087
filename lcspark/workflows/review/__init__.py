"""Reading results back: SQL, a well's history, and what an alarm looked like."""
