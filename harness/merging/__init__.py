"""Merges what two git branches did to the goldens, the labels, the queue and the release log."""
