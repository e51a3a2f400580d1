"""Runs many settings, and recommends one."""
