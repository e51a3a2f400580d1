"""Scoring: metrics ask, a judge answers, and each case gets its outcome and its cause. Start at `scorer`."""
