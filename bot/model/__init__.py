"""Plain values: those of servicing, of GitHub and of git."""
