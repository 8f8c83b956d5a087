"""The two papers' tables, worked out on simulated wells and printed beside their own figures."""
