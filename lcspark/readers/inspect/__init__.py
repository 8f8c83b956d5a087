"""`lcspark inspect`: how files would be read, as text or as a profile to edit."""
