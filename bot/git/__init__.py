"""Everything that is git: mirrors, trial picks and comparisons. Nothing here needs a work tree."""
