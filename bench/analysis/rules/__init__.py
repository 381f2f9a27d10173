"""The rules behind findings. Each looks at one point, and gives a finding or None."""
