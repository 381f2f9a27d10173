"""Chooses the next points from the results so far. Knows no GPU and no YAML."""
