"""Finding how long a launch takes."""
