"""Gathers the facts that a plan needs, from GitHub and from git. Nothing here writes to either."""
