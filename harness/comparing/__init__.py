"""Compares runs, and gates a release."""
