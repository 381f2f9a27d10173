"""The process that owns a device: how it is started, what it does, and the supervisor's end of it."""
