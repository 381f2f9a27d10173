"""Loading and calling users' Python files."""
