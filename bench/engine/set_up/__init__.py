"""The points of a Python suite, whose arrays are known only once its set-up function has run."""
