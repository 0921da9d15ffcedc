"""`port`: backports that a person finishes at a terminal."""
