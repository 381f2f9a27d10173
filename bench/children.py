"""Starting one of bench's own modules as a process."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

STDERR = 2


def python_path() -> dict[str, str]:
    """The variable that lets another Python process import whatever this one can."""
    return {"PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)}


def spawn(
    module: str,
    descriptors: Sequence[int],
    environment: Mapping[str, str],
    wrapper: Sequence[str] = (),
    output: int = STDERR,
) -> subprocess.Popen[bytes]:
    """Its arguments are the `descriptors`. It has its own process group, so that Ctrl-C reaches only this process."""
    return subprocess.Popen(
        [*wrapper, sys.executable, "-P", "-m", module, *map(str, descriptors)],
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        pass_fds=descriptors,
        env=environment,
        process_group=0,
    )
