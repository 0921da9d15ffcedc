"""The configuration: `schema` says what it holds, and `load` reads it."""
