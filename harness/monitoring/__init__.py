"""Watches production traces: their quality by period, what changed, and the topics that users ask about."""
