"""Judging each night of one suite on one GPU model against the nights before it."""

import math
import statistics
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from bench.analysis import verdicts
from bench.analysis.changepoints import change_points
from bench.analysis.comparison import identity
from bench.analysis.table import Analysis
from bench.records import Result, Run, Segment
from bench.suite.plan import point_id

COLUMNS = (
    *("verdict", "base_us", "time_us", "change_pct", "change_low_pct", "change_high_pct", "noise_pct", "nights"),
    *("reason", "commits", "also_changed", "change_points", "point"),
)
LEVEL_NIGHTS = 5
NOISE_NIGHTS = 30
# How many nights' worth of trust a point's own interval gets.
PRIOR_NIGHTS = 4


@dataclass(frozen=True)
class Sighting:
    result: Result
    segment: Segment


@dataclass
class Standard:
    """What a point is held to. Red nights never enter it, so a regression stays red.

    The level is the best that it has held for several nights, so a slow creep adds up until it shows.
    """

    good: Sighting
    level: float = 0
    nights: int = 0
    logs: deque[float] = field(default_factory=lambda: deque(maxlen=LEVEL_NIGHTS))
    steps: deque[float] = field(default_factory=lambda: deque(maxlen=NOISE_NIGHTS - 1))
    first_red: Sighting | None = None

    def admit(self, sighting: Sighting, time_us: float) -> None:
        self.good, self.first_red, self.nights = sighting, None, self.nights + 1
        log = math.log(time_us)
        if self.logs:
            self.steps.append((log - self.logs[-1]) ** 2 / 2)
        self.logs.append(log)
        recent = statistics.median(self.logs)
        self.level = recent if self.nights <= LEVEL_NIGHTS else min(self.level, recent)

    def noise(self, prior: float) -> float:
        """From the steps between nights, without the largest tenth: those may be real."""
        steps = sorted(self.steps)
        steps = steps[: len(steps) - len(steps) // 10]
        if math.isinf(prior):
            return math.sqrt(statistics.fmean(steps)) if len(steps) >= PRIOR_NIGHTS else prior
        return math.sqrt((PRIOR_NIGHTS * prior**2 + sum(steps)) / (PRIOR_NIGHTS + len(steps)))


class History:
    """Feed it nights in order. `rows` judges the latest; `series` holds each point's (night, time)."""

    def __init__(self, floor: float = verdicts.FLOOR) -> None:
        self.floor = floor
        self.started: list[str] = []
        self.series: dict[str, list[tuple[int, float]]] = {}
        self.judged: dict[str, tuple[Result, dict[str, Any]]] = {}
        self.latest: Run | None = None
        self._standards: dict[str, Standard] = {}
        self._steps: dict[str, list[int]] = {}

    def judge(self, run: Run) -> dict[str, tuple[Result, dict[str, Any]]]:
        """A night's verdicts by key, without taking it in."""
        z = verdicts.z_for(len(run.results))
        judged = {r.key: (r, self._verdict(Sighting(r, run.segment_of(r)), z)) for r in run.results}
        absent = {"verdict": "missing", "reason": "the suite no longer has this point"}
        return judged | {key: (held.good.result, absent) for key, held in self._standards.items() if key not in judged}

    def add(self, run: Run, accepted: Collection[str] = ()) -> None:
        """`accepted` holds the keys whose standard starts afresh from this night."""
        self.judged, self.latest = self.judge(run), run
        self._steps.clear()
        present = {r.key for r in run.results}
        for key, (result, row) in self.judged.items():
            if key in accepted and key in self._standards:
                del self._standards[key]
                self.judged[key] = result, row | {"verdict": "new", "reason": f"accepted, having been {row['verdict']}"}
            if key not in present or run.segment_of(result).profiler:
                continue
            sighting, standard = Sighting(result, run.segment_of(result)), self._standards.get(key)
            if result.time_us:
                self.series.setdefault(key, []).append((len(self.started), result.time_us))
            if standard and row["verdict"] in verdicts.RED_IN_A_NIGHTLY:
                standard.first_red = standard.first_red or sighting
            elif result.time_us:
                self._standards.setdefault(key, standard or Standard(sighting)).admit(sighting, result.time_us)
        self.started.append(run.header.started)

    def _verdict(self, tonight: Sighting, z: float) -> dict[str, Any]:
        result, standard = tonight.result, self._standards.get(tonight.result.key)
        row: dict[str, Any] = {"time_us": result.time_us}
        if tonight.segment.profiler:
            return row | {"verdict": "incomparable", "reason": f"the run was made under {tonight.segment.profiler}"}
        if not result.time_us:
            row |= {
                "verdict": verdicts.untimed_verdict(bool(standard), result),
                "reason": f"{result.status}: {result.reason}",
            }
        elif not standard:
            row["verdict"] = "new"
        elif reason := verdicts.why_incomparable(standard.good.result, result):
            row |= {"verdict": "incomparable", "reason": reason}
        else:
            change, noise = math.log(result.time_us) - standard.level, standard.noise(verdicts.noise_of(result))
            deviation = noise * math.sqrt(1 + 1 / min(standard.nights, LEVEL_NIGHTS))
            row |= verdicts.change_columns(change, deviation)
            row["verdict"] = verdicts.verdict_of(change, deviation, z, self.floor)
            row["noise_pct"] = 100 * noise if math.isfinite(noise) else None
        if standard:
            row |= {"base_us": math.exp(standard.level), "nights": standard.nights}
            if row["verdict"] in (*verdicts.RED_IN_A_NIGHTLY, "faster"):
                row |= _between(standard.good, standard.first_red or tonight)
        return row

    def steps(self, key: str) -> list[int]:
        """Positions in the key's series at which a new level starts."""
        if key not in self._steps:
            self._steps[key] = change_points([time_us for _, time_us in self.series.get(key, ())], self.floor)
        return self._steps[key]

    @property
    def red(self) -> list[str]:
        return [key for key, (_, row) in self.judged.items() if row["verdict"] in verdicts.RED_IN_A_NIGHTLY]

    def rows(self) -> list[dict[str, Any]]:
        assert self.latest
        analysis, rows = Analysis(self.latest), []
        for key, (result, row) in self.judged.items():
            dates = " ".join(self.started[self.series[key][step][0]][:10] for step in self.steps(key))
            rows.append(
                identity(analysis, result, COLUMNS) | row | {"change_points": dates or None, "point": point_id(key)}
            )
        return rows


def _between(good: Sighting, bad: Sighting) -> dict[str, str | None]:
    old, new = good.segment, bad.segment
    changed = [
        f"{name} {old.versions.get(name)} to {new.versions.get(name)}"
        for name in old.versions | new.versions
        if old.versions.get(name) != new.versions.get(name)
    ]
    changed += ["source"] * (good.result.code_hash != bad.result.code_hash) + ["another card"] * (
        old.card_id != new.card_id
    )
    before, after = good.result.sm_clock_mhz, bad.result.sm_clock_mhz
    if before and after and abs(after / before - 1) > verdicts.CLOCK_NOISE:
        changed.append(f"clock {before:.0f} to {after:.0f} MHz")
    changed += ["other processes on the GPU"] * bool(new.other_processes)
    commits = f"{old.git_commit[:12]}..{new.git_commit[:12]}" if old.git_commit and new.git_commit else None
    return {"commits": commits, "also_changed": ", ".join(changed) or None}
