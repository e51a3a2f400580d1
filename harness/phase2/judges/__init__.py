"""Where release 1 kept its judges. They are in `harness.judges`."""
