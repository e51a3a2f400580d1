"""Concurrency, retries and progress, shared by both phases."""
