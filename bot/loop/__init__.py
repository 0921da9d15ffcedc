"""A pass over a repository: observe, plan, apply. Start reading at `reconcile`."""
