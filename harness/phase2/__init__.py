"""Phase 2: judges give verdicts, and metrics turn verdicts into scores."""
