"""Pure functions of stored records."""
