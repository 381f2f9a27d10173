"""What a worker does once its device is open: it answers each Task with an Outcome.

Before that may come a FileRead for each file that Python code reads, and new Conditions. It also takes a Question,
which it answers with a pickled Description; "rest", which it answers with whether it may stay; "wake", which it
answers with Conditions; and "exit".
"""

import gc
import threading
from contextlib import ExitStack
from multiprocessing.connection import Connection

from bench.devices.interface import Device
from bench.engine.engine import Engine
from bench.engine.nvtx_ranges import nvtx_range
from bench.engine.python.namespaces import namespaces
from bench.engine.python.reads import Reads
from bench.engine.task import Question, Task
from bench.errors import SuiteError
from bench.runner.worker.activity import Activity

# A resting worker still holds a context, which other programs would take for a user of the GPU.
REST_LIMIT_S = 300


def serve(device: Device, connection: Connection, activity: Activity) -> None:
    sending = threading.RLock()

    def send(message: object) -> None:
        with sending:  # A user's own threads may read files.
            connection.send(message)

    send(conditions := device.conditions())
    device.preload()
    engine, reads, suite = Engine(device, activity.running), Reads(send), None
    with ExitStack() as suite_range:
        while True:
            match connection.recv():
                case Task() as task:
                    activity.mark(running=False)
                    if task.suite != suite:
                        suite_range.close()
                        suite_range.enter_context(nvtx_range(suite := task.suite))
                    for point in filter(None, (task.point, task.base)):
                        reads.before(point.files, bool(point.calls))
                    outcome = engine.run(task)
                    if outcome.status != "crashed" and (latest := device.conditions()) != conditions:
                        send(conditions := latest)
                    send(outcome)
                    if outcome.status == "crashed":
                        _await_exit(connection)
                        return
                case Question() as question:
                    reads.before([question.path], python=True)
                    if reads.listings_changed(question.path):
                        engine.release()
                        namespaces().forget(question.path)
                    send(_answer(question))
                case "rest":
                    engine.release()
                    gc.collect()
                    device.trim(everything=True)
                    send(not device.exclusive)
                    if not connection.poll(REST_LIMIT_S):
                        return
                case "wake":
                    send(conditions := device.conditions())
                case _:
                    return


def _answer(question: Question) -> bytes | SuiteError:
    from bench.runner.worker.describing import answer

    try:
        return answer(question)
    except SuiteError as error:
        return error


def _await_exit(connection: Connection) -> None:
    """The context is lost, so a task that was sent ahead is left for the next worker."""
    while isinstance(connection.recv(), Task):
        pass
