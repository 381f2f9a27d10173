"""From points to a run file: builds, the worker that runs them, ceilings, resuming and writing."""
