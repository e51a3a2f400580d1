"""Drafts candidates from the catalog, and variants of goldens."""
