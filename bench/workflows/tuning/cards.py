"""Measuring the points of one contest as they are proposed, on all the cards."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Self

from bench.engine.task import Task
from bench.model.point import Point
from bench.runner.recording import Recording
from bench.runner.runner import Finished, Runner
from bench.workflows.tuning.contest import Contest


def _as_they_come(queue: deque[Point]) -> Iterator[Point | None]:
    while True:
        yield queue.popleft() if queue else None


class Cards:
    """Points are dealt to the cards in turn, and their results are taken in the same order, so that a seed repeats."""

    def __init__(self, runner: Runner, recording: Recording, contest: Contest) -> None:
        def with_cutoff(task: Task) -> Task:
            return replace(task, cutoff_us=contest.cutoff_us)

        self.deadline = math.inf
        self._builds = runner.builds
        self._contest = contest
        self._queues = [deque[Point]() for _ in runner.executors]
        self._streams = [
            recording.measure_on(card, _as_they_come(queue), with_cutoff) for card, queue in enumerate(self._queues)
        ]
        # A single card may be in this process, whose GPU belongs to this thread.
        self._threads = [ThreadPoolExecutor(1) for _ in self._queues] if len(self._queues) > 1 else []
        self._waiting: deque[tuple[Point, Callable[[], Finished | None]]] = deque()
        self._dealt = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.deadline = -math.inf
        for thread in self._threads:
            thread.shutdown()
        self._builds.drop(point for point, _ in self._waiting)
        # What another card has finished meanwhile is in the file.
        while self._threads and self._waiting and not failure:
            self.finish()

    def __len__(self) -> int:
        return len(self._waiting)

    def start(self, points: Sequence[Point]) -> None:
        self._builds.start(points, "plan")
        for point in points:
            card, self._dealt = self._dealt % len(self._queues), self._dealt + 1
            self._queues[card].append(point)
            measure = partial(self._measure, card, point)
            self._waiting.append((point, self._threads[card].submit(measure).result if self._threads else measure))

    def finish(self) -> bool:
        """Give the contest the next result, unless the deadline comes first."""
        if finished := self._waiting[0][1]():
            self._contest.note(finished.point, finished.result)
        self._waiting.popleft()
        return bool(finished)

    def _measure(self, card: int, point: Point) -> Finished | None:
        if not self._builds.finish_by(point, self.deadline):
            self.deadline = -math.inf  # It is still at the head of its card's queue, so nothing may follow it.
            return None
        return next(self._streams[card])
