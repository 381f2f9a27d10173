"""The figures, a file each. Every `draw` gives None where a run has nothing to show."""
