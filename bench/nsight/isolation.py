"""Keeping nsys from other processes' environments. It copies all that it can read into its report, the shell's too."""

import os
import subprocess
from contextlib import suppress

# Linux lets a process read another's environment only from the same user namespace, and with all its capabilities.
# The first of these is for root, which keeps its access to files; the second is for everyone else.
PREFIXES = (
    ("setpriv", "--inh-caps=-all", "--bounding-set=-all,+dac_override,+dac_read_search,+fowner"),
    ("unshare", "--user", "--map-current-user"),
)


def isolating_prefix() -> tuple[str, ...] | None:
    """What to put before a command so that it cannot read this process's environment. None if nothing here does."""
    probe = ("sh", "-c", f"! true < /proc/{os.getpid()}/environ")
    for prefix in PREFIXES:
        with suppress(OSError):
            if not subprocess.run([*prefix, *probe], capture_output=True).returncode:
                return prefix
    return None
