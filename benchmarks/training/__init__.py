"""Trains the local judge: `train` makes the checker's adapter, and `fit` the weights that follow it."""
