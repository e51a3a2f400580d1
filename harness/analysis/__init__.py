"""What the scores mean: intervals, causes, comparisons and gates."""
