"""Judging points that are too large to emulate by small ones that run the same code."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from bench.engine.points import Mode, Outcome
from bench.records import FAILURES, Gpu
from bench.suite.plan import Call, Point
from bench.suite.sweep import Sweep

# A 256^3 matrix product, or a million elements: about a second of emulation for each launch.
MAX_FLOPS = 2**25
MAX_FOOTPRINT_BYTES = 2**24
# Where `check` gives smaller sizes, a point is run as well only within this share of those limits, and with
# this many threads: its work may be undeclared.
CHECKED_SHARE = 1 / 16
CHECKED_THREADS = 2**14
TOO_LARGE = "not emulated: every point of this variant is too large; give the suite a `check` with small sizes"


def _small(point: Point, share: float = 1) -> bool:
    return (point.flops or 0) <= share * MAX_FLOPS and point.footprint_bytes <= share * MAX_FOOTPRINT_BYTES


def _threads(planned: Outcome) -> int:
    return sum(launch.blocks * launch.threads for launch in planned.launches)


def _code(point: Point) -> object:
    work = point.work
    return point.kernel, work.function if isinstance(work, Call) else tuple((s.variant, s.block) for s in work)


def _identity(point: Point) -> object:
    """The cache state means nothing to the emulator."""
    return point.kernel, tuple(point.params.items())


class DryRun:
    def __init__(
        self, sweep: Sweep, gpu: Gpu, points: Sequence[Point], attempt: Callable[[Point, Mode], Outcome]
    ) -> None:
        self._attempt = attempt
        self._outcomes: dict[object, Outcome] = {}
        small: dict[object, list[Point]] = {}
        for point in filter(_small, sweep.points):
            small.setdefault(_code(point), []).append(point)
        self._witnesses = {}
        self._optional = set()
        for point in points:
            checks = [check for check in sweep.checks(point, gpu) if _small(check)]
            itself = [point] if _small(point, CHECKED_SHARE if checks else 1) else []
            if checks and itself:
                self._optional.add(point.key)
            self._witnesses[point.key] = (checks + itself) or small.get(_code(point), [])
        self.to_emulate = [witness for witnesses in self._witnesses.values() for witness in witnesses]

    def judge(self, point: Point) -> Outcome:
        planned = self._attempt(point, "plan")
        if planned.status != "untimed":
            return planned
        passed, reason = {}, None
        witnesses = self._witnesses[point.key]
        if point.key in self._optional and _threads(planned) > CHECKED_THREADS:
            witnesses = witnesses[:-1]
        for witness in witnesses:
            if (identity := _identity(witness)) not in self._outcomes:
                self._outcomes[identity] = self._attempt(witness, "run")
            outcome = self._outcomes[identity]
            differing = {name: value for name, value in witness.params.items() if point.params.get(name) != value}
            if outcome.status in FAILURES or (outcome.status == "skipped" and not differing):
                place = f"at {', '.join(f'{name}={value}' for name, value in differing.items())}: " if differing else ""
                return replace(planned, status=outcome.status, reason=f"{place}{outcome.reason}")
            if outcome.verified:
                passed[identity] = witness.params
            reason = reason or outcome.reason
        if not witnesses:
            reason = TOO_LARGE
        return replace(planned, verified=_identity(point) in passed, checked_at=tuple(passed.values()), reason=reason)
