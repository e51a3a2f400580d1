"""Turns rows into goldens and test cases, by working out which column is which field."""
