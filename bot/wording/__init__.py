"""Puts things into words, through the templates."""
