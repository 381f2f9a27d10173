"""The process that owns the device. A kernel may kill it; the supervisor starts another."""

import fcntl
import os
import signal
import sys
from contextlib import ExitStack
from multiprocessing.connection import Connection

from bench.devices.choice import open_device
from bench.engine.functions import describe
from bench.engine.points import Engine, Outcome
from bench.engine.ranges import nvtx_range
from bench.errors import BenchError
from bench.runner.activity import Activity
from bench.runner.messages import Task
from bench.suite.plan import Call


def serve(connection: Connection, activity: Activity) -> None:
    device = open_device(connection.recv())
    connection.send(conditions := device.conditions())
    engine = Engine(device, activity.running)
    with ExitStack() as suite_range:
        suite = None
        while task := connection.recv():
            if task.suite != suite:
                suite_range.close()
                suite_range.enter_context(nvtx_range(suite := task.suite))
            outcome = attempt(engine, task)
            if outcome.status != "crashed" and (latest := device.conditions()) != conditions:
                connection.send(conditions := latest)
            connection.send(outcome)


def attempt(engine: Engine, task: Task) -> Outcome:
    try:
        return engine.run(task.point, task.binaries, task.mode)
    except BenchError:
        raise
    except Exception as error:  # A library, or a callable while it is timed, may raise anything.
        work = task.point.work
        return Outcome("crashed", describe(error, work.function.path if isinstance(work, Call) else None))


def _die_with_supervisor(lifeline: int) -> None:
    """The kernel sends the signal when the pipe closes, so it arrives whatever holds the interpreter."""
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def main() -> None:
    channel, lifeline, shared = map(int, sys.argv[1:])
    _die_with_supervisor(lifeline)
    connection = Connection(channel)
    try:
        serve(connection, Activity(shared))
    except BenchError as error:
        connection.send(error)
    except (EOFError, ConnectionError):
        pass


if __name__ == "__main__":
    main()
