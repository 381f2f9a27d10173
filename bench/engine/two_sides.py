"""A point and its base, prepared on the same arrays and sampled in turns."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from bench.engine.job import Job
from bench.engine.prepared import Prepared
from bench.engine.recheck import recheck
from bench.engine.task import Outcome, Task
from bench.engine.timing.turns import Turns
from bench.engine.verify.verifier import Running
from bench.model.point import Point

NEW, BASE = SIDES = 0, 1


class TwoSides:
    """`current` is the side that acted last, and so the one that an error is from."""

    def __init__(self, active: Callable[[Job], AbstractContextManager[object]], running: Running) -> None:
        self.current = NEW
        self._active = active
        self._running = running
        self._jobs: list[Job] = []

    def run(
        self,
        points: Sequence[Point],
        job_for: Callable[[Point], Job],
        prepare: Callable[[Point, Job], Prepared],
        task: Task,
    ) -> Outcome:
        # Loading resets torch.compile, so both are loaded before either runs.
        for self.current, point in enumerate(points):
            self._jobs.append(job := job_for(point))
            with job.active():
                job.load()
        prepared = []
        for self.current, point in enumerate(points):
            prepared.append(prepare(point, self._jobs[self.current]))
        new, base = (each.outcome for each in prepared)
        if not (watches := [each.stopwatch for each in prepared if each.stopwatch]):
            return replace(new, base=base)
        trials, turns = [], Turns(watches, self._acting)
        for self.current in SIDES:
            with self._active(self._jobs[self.current]):
                trials.append(prepared[self.current].trials.redrawn())

        def holds(side: int, time_us: float) -> bool:
            if not points[side].expectations:
                return True
            turns.sample_once_more(side)
            with self._acting(side):
                return recheck(watches[side], prepared[side].trials, trials[side], time_us)

        while True:
            measurements, rounds = turns.sample(task.floor)
            if all(holds(side, measurements[side].time_us or 0) for side in SIDES):
                measurements = turns.with_energies(measurements) if task.energy else measurements
                base = replace(base, status="ok", measurement=measurements[BASE])
                return replace(new, status="ok", measurement=measurements[NEW], base=base, rounds=rounds)

    @contextmanager
    def _acting(self, side: int) -> Iterator[None]:
        self.current = side
        with self._active(self._jobs[side]), self._running(""):
            yield
