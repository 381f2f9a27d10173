"""Several cards of one model working through one sweep."""

import queue
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import TypeVar

from bench.model.point import Point
from bench.runner.executor import Executor

Item = TypeVar("Item")


def share(
    executors: Sequence[Executor],
    problems: Iterator[Iterable[Point]],
    work: Callable[[Executor, Iterable[Point]], Iterable[Item]],
) -> Generator[Item, None, None]:
    """What `work` yields, as it comes. A card takes a whole problem, so a kernel and its baseline share one."""
    finished: queue.Queue[Item | Exception | None] = queue.Queue()
    stopped, taking = threading.Event(), threading.Lock()

    def take() -> list[Point]:
        with taking:
            return list(next(problems, ()))

    def serve(executor: Executor) -> None:
        try:
            while points := take():
                for item in work(executor, points):
                    if stopped.is_set():
                        return
                    finished.put(item)
            finished.put(None)
        except Exception as error:  # Raised again by the thread that is waiting.
            finished.put(error)

    for executor in executors:
        threading.Thread(target=serve, args=(executor,), daemon=True).start()
    try:
        for _ in executors:
            while (item := finished.get()) is not None:
                if isinstance(item, Exception):
                    raise item
                yield item
    finally:
        stopped.set()
