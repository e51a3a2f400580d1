"""Keeping the golden set: check, release, mine, review, generate."""
