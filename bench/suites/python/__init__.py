"""Suites that are written in Python. They become the same keys that a YAML file has."""
