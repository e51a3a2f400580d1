"""Chunks, the index, and the retrievers that rank them."""
