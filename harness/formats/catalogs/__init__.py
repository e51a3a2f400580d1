"""Turns documents into the entries of a catalog."""
