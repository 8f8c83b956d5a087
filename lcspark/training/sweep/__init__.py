"""`lcspark sweep`: its file, its trials, and the search over them."""
