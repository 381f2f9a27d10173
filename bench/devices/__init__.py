"""The device interface and its two implementations."""
