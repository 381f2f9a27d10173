"""The supervisor, and the worker process that it keeps between itself and the device."""
