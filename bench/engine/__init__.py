"""Verifying and measuring one point, written once against the device interface."""
