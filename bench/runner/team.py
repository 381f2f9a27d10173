"""Several cards of one model working through one sweep."""

import queue
import threading
from collections.abc import Generator, Sequence

from bench.records import Conditions, Result
from bench.runner.points import Runner
from bench.suite.plan import Point
from bench.suite.sweep import Sweep, by_problem


def share_points(
    runners: Sequence[Runner], sweep: Sweep, points: Sequence[Point]
) -> Generator[tuple[Result, Conditions], None, None]:
    """Results as they come. A card takes a whole problem at a time, so a kernel and its baseline share one."""
    if len(runners) == 1:
        yield from ((result, runners[0].supervisor.conditions) for result in runners[0].run_points(sweep, points))
        return
    problems = by_problem(points)[::-1]
    finished: queue.Queue[tuple[Result, Conditions] | Exception] = queue.Queue()
    stopped, taking = threading.Event(), threading.Lock()

    def work(runner: Runner) -> None:
        try:
            while True:
                with taking:
                    if not problems:
                        return
                    problem = problems.pop()
                for result in runner.run_points(sweep, problem):
                    if stopped.is_set():
                        return
                    finished.put((result, runner.supervisor.conditions))
        except Exception as error:  # Raised again by the thread that is waiting.
            finished.put(error)

    for runner in runners:
        threading.Thread(target=work, args=(runner,), daemon=True).start()
    try:
        for _ in points:
            if isinstance(item := finished.get(), Exception):
                raise item
            yield item
    finally:
        stopped.set()
