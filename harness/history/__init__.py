"""A workspace's runs: their list, their cases and their pages."""
