"""What both the commands and the Python API call."""
