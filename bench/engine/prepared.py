"""A point between verifying and sampling."""

from dataclasses import dataclass

from bench.engine.job import Job
from bench.engine.task import Outcome
from bench.engine.timing.stopwatch import Stopwatch
from bench.engine.verify.trials import Trials
from bench.model.point import Point


@dataclass(frozen=True)
class Prepared:
    """A point that has passed its checks, with a `note` on them. It has no stopwatch where the device has no timer."""

    point: Point
    job: Job
    note: str | None
    trials: Trials
    stopwatch: Stopwatch | None

    @property
    def outcome(self) -> Outcome:
        """As long as it has not been timed."""
        return Outcome("untimed", self.note, bool(self.point.expectations), self.job.geometries, unit=self.point.unit)
