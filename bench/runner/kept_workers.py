"""Workers that outlive a call of `bench.run`, so that the next call starts at once."""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.devices.choice import Target
from bench.errors import BenchError
from bench.runner.supervisor import Supervisor
from bench.runner.worker.environment import worker_environment

# By process, since a fork must not use its parent's, and by device. Each is with what it has inherited.
_resting: dict[tuple[int, str], tuple[Supervisor, object]] = {}


@contextmanager
def kept_supervisor(target: Target) -> Iterator[Supervisor]:
    """The last call's, unless a new worker would start in another environment or folder."""
    key, inherited = (os.getpid(), repr(target)), (worker_environment(target), Path.cwd())
    supervisor, earlier = _resting.pop(key, (None, None))
    if supervisor and earlier != inherited:
        supervisor.close()
    if not supervisor or earlier != inherited:
        supervisor = Supervisor(target)
    try:
        yield supervisor
    except BenchError:
        _keep(key, supervisor, inherited)
        raise
    except BaseException:
        supervisor.close()
        raise
    _keep(key, supervisor, inherited)


def _keep(key: tuple[int, str], supervisor: Supervisor, inherited: object) -> None:
    supervisor.rest()
    if _resting.setdefault(key, (supervisor, inherited))[0] is not supervisor:
        supervisor.close()  # Another thread has left one meanwhile.


@atexit.register
def close_kept() -> None:
    for key in [key for key in _resting if key[0] == os.getpid()]:
        _resting.pop(key)[0].close()
