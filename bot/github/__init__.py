"""GitHub, through PyGithub. Nothing outside this package imports it."""
