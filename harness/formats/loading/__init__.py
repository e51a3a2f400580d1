"""Turns a file of any kind, or data in memory, into rows."""
