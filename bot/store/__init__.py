"""The database: cursors, caches and history. GitHub stays the source of truth."""
