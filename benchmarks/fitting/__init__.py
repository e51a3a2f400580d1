"""Fits the local judge: `python -m benchmarks.fitting DATA`."""
