"""The review queue: what fills it, and how a candidate becomes a golden."""
