"""From facts to writes and states. Pure: no I/O, and the time comes with the facts."""
