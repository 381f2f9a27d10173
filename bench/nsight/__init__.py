"""ncu, nsys and compute-sanitizer: their command lines, and readers for what they write."""
