"""Deciding whether a launch is right: its inputs, the bounds on its outputs, and the comparison."""
