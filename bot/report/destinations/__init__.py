"""Where a digest can go. Each module sends it one way, or raises a ServicingError."""
