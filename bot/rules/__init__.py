"""Decisions, one file each. Nothing here does I/O or reads the clock."""
