"""The front ends. Each turns what a user wrote into a space of points."""
