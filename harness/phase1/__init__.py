"""Phase 1: what the application does with each golden."""
