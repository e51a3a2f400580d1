"""Runs, caches and the workspace on disk."""
