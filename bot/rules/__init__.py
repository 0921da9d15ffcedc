"""Decisions, one file each. Nothing here does I/O or asks what time it is."""
