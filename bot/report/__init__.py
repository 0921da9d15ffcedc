"""The one read model, and what is made from it."""
