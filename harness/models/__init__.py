"""The models that both phases call, local and hosted. Heavy libraries are imported on first use."""
