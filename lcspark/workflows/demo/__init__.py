"""A first try with no data: a simulated field, and the examples."""
