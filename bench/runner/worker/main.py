"""The start of the process that owns the device. A kernel may kill it; the supervisor starts another."""

import gc
import os
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from bench.devices.choice import open_device, start_context
from bench.errors import BenchError
from bench.runner.worker.activity import Activity
from bench.runner.worker.environment import restore_for_python
from bench.runner.worker.processes import die_with_supervisor


def main(channel: int, lifeline: int, shared: int) -> None:
    die_with_supervisor(lifeline)
    for descriptor in (channel, lifeline, shared):
        os.set_inheritable(descriptor, False)
    connection = Connection(channel)
    with suppress(EOFError, ConnectionError):
        target, environment = connection.recv()
        start_context(target)
        # Imports make many objects and no garbage.
        gc.disable()
        from bench.runner.worker.serving import serve

        try:
            device = open_device(target)
            gc.freeze()
            gc.enable()
            restore_for_python(environment)
            serve(device, connection, Activity(shared))
        except BenchError as error:
            connection.send(error)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
