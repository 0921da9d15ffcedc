"""A stateful local GitHub, for the demo, the tests and trying a configuration safely."""
