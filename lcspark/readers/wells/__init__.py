"""From the tables that files give to whole wells, of any length."""
