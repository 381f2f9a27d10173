"""A real GPU. No other package touches one."""
