"""What every other package speaks of: arrays, problems, points and records. No YAML, no pydantic, no CuPy."""
