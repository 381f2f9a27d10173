"""Judging points that are too large to emulate by stand-ins: small points that run the same code."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from bench.engine.task import Mode, Outcome
from bench.model.point import Point
from bench.model.space import Space
from bench.model.status import FAILURES
from bench.model.work import Call

# A 256^3 matrix product, or a million elements: about a second of emulation for each launch.
MAX_FLOPS = 2**25
MAX_FOOTPRINT_BYTES = 2**24
# Where `check` gives smaller sizes, a point is run as well only within this share of those limits, and with
# this many threads: its work may be undeclared.
CHECKED_SHARE = 1 / 16
CHECKED_THREADS = 2**14
TOO_LARGE = "not emulated: every point of this variant is too large; give the suite a `check` with small sizes"


def stand_ins_for(space: Space, point: Point) -> list[Point]:
    """The points to emulate for this one: its checks, and last itself. With neither, its smaller sizes."""
    checks = [check for check in space.checks(point) if _small(check)]
    if _small(point, CHECKED_SHARE if checks else 1):
        return [*checks, point]
    return checks or [other for other in space.other_sizes(point) if _small(other) and _code(other) == _code(point)]


class DryRun:
    """Emulates each stand-in once, however many points it stands in for."""

    def __init__(self, attempt: Callable[[Point, Mode], Outcome]) -> None:
        self._attempt = attempt
        self._outcomes: dict[object, Outcome] = {}

    def judge(self, point: Point, stand_ins: Sequence[Point]) -> Outcome:
        planned = self._attempt(point, "plan")
        if planned.status != "untimed" or planned.reason:
            return planned
        if (counts := planned.counts) and not _within(
            counts.flops, counts.footprint_bytes, CHECKED_SHARE if stand_ins[1:] else 1
        ):
            stand_ins = [each for each in stand_ins if each is not point]
        if len(stand_ins) > 1 and stand_ins[-1] is point and _threads(planned) > CHECKED_THREADS:
            stand_ins = stand_ins[:-1]
        passed, reason = {}, None if stand_ins else TOO_LARGE
        for stand_in in stand_ins:
            if (identity := _without_cache(stand_in)) not in self._outcomes:
                self._outcomes[identity] = self._attempt(stand_in, "run")
            outcome = self._outcomes[identity]
            differing = {name: value for name, value in stand_in.params.items() if point.params.get(name) != value}
            if outcome.status in FAILURES or (outcome.status == "skipped" and not differing):
                place = f"at {', '.join(f'{name}={value}' for name, value in differing.items())}: " if differing else ""
                return replace(planned, status=outcome.status, reason=f"{place}{outcome.reason}")
            if outcome.verified:
                passed[identity] = stand_in.params
            reason = reason or outcome.reason
        verified = _without_cache(point) in passed
        return replace(planned, verified=verified, checked_at=tuple(passed.values()), reason=reason)


def _small(point: Point, share: float = 1) -> bool:
    return _within(point.flops, point.footprint_bytes, share)


def _within(flops: int | None, footprint_bytes: int, share: float) -> bool:
    return (flops or 0) <= share * MAX_FLOPS and footprint_bytes <= share * MAX_FOOTPRINT_BYTES


def _threads(planned: Outcome) -> int:
    return sum(launch.blocks * launch.threads for launch in planned.launches)


def _code(point: Point) -> object:
    work = point.work
    return work.function if isinstance(work, Call) else [(launch.variant, launch.block) for launch in work]


def _without_cache(point: Point) -> object:
    """The cache state means nothing to the emulator."""
    return point.kernel, tuple(point.params.items())
