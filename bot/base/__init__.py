"""Plumbing that knows nothing of servicing."""
