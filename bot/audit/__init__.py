"""Compares the mainline's recent commits with the release branches, from git alone."""
