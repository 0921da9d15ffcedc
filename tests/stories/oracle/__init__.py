"""Judges the bot from git and the API alone. Nothing here may import the bot."""
