"""`bench tune`: a search for each kernel and problem, and then a race between its finalists."""
