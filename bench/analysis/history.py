"""Judging each night of one suite on one GPU model against the nights before it."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field

from bench.analysis import verdicts
from bench.analysis.changepoints import SHORTEST_LEVEL, change_points
from bench.analysis.comparison import identity
from bench.analysis.levels import LEVEL_NIGHTS, Level
from bench.analysis.table import Analysis
from bench.analysis.verdicts import Observed, Row
from bench.model.point import point_id
from bench.model.records import Bisection, Result, Segment, short_commit
from bench.model.run import Run

COLUMNS = (
    *("verdict", "base_us", "time_us", "change_pct", "change_low_pct", "change_high_pct", "noise_pct", "nights"),
    *("cause", "reason", "cautions", "commits", "first_bad", "also_changed", "change_points", "point"),
)
CHANGE = ("base_us", "change_pct", "change_low_pct", "change_high_pct")


@dataclass
class Expected:
    """What a point is held to: a level on each card that it has run on, and the `good` night's commit.

    Red nights enter neither, so a regression stays red. `first_bad` is the night since which it has been so.
    """

    good: Observed
    levels: dict[str | None, Level] = field(default_factory=dict)
    first_bad: Observed | None = None
    bisection: Bisection | None = None

    @classmethod
    def starting(cls, night: Observed) -> "Expected":
        return cls(night, {night.segment.card_id: Level(night)})

    def bisection_of(self, verdict: str) -> Bisection | None:
        """A point that was slower may now be broken, by another commit."""
        return self.bisection if self.bisection and self.bisection.verdict == verdict else None

    def level_for(self, night: Observed) -> Level:
        """That of the night's card; or for a new card, the middle one."""
        if own := self.levels.get(night.segment.card_id):
            return own
        return sorted(self.levels.values(), key=lambda level: level.log)[(len(self.levels) - 1) // 2]


@dataclass(frozen=True)
class Judged:
    """One point's night. `row` is the verdict, from `stored`, that of the history alone, and from `paired`, if any."""

    result: Result
    row: Row
    night: Observed | None = None
    stored: Row = field(default_factory=dict)
    paired: Row | None = None

    @property
    def red(self) -> bool:
        return self.row["verdict"] in verdicts.RED_IN_A_NIGHTLY


class History:
    """Feed it nights in order. `rows` judges the latest; `series` holds each point's (night, time)."""

    def __init__(self, floor: float = verdicts.FLOOR) -> None:
        self.floor = floor
        self.started: list[str] = []
        self.series: dict[str, list[tuple[int, float]]] = {}
        self.judged: dict[str, Judged] = {}
        self.expected: dict[str, Expected] = {}
        self.latest: Run | None = None
        self._slow_since: dict[str, int] = {}
        self._accepted_steps: dict[str, list[int]] = {}
        self._steps: dict[str, list[int]] = {}

    def judge(self, run: Run) -> dict[str, Judged]:
        """A night's verdicts by key, without taking it in."""
        analysis, z = Analysis(run), verdicts.z_for(len(run.results))
        judged = {r.key: self._judge(run, Observed.of(analysis, row), z) for row, r in enumerate(run.results)}
        absent = {"verdict": "missing", "reason": "the suite no longer has this point"}
        return judged | {
            key: Judged(held.good.result, absent) for key, held in self.expected.items() if key not in judged
        }

    def add(self, run: Run, accepted: Collection[str] = ()) -> None:
        """`accepted` holds the keys whose expected time starts afresh from this night."""
        self.judged, self.latest = self.judge(run), run
        self._steps.clear()
        for key, judged in self.judged.items():
            night = judged.night if judged.night and not judged.night.segment.profiler else None
            if night and (time_us := night.result.time_us):
                self.series.setdefault(key, []).append((len(self.started), time_us))
            if night and key in self.expected:
                self._take_in(judged, night, run)
            if key in accepted and key in self.expected:
                del self.expected[key]
                words = {"verdict": "new", "reason": f"accepted, having been {judged.row['verdict']}"}
                self.judged[key] = Judged(judged.result, judged.row | words, night)
                if key in self._slow_since:
                    self._accepted_steps.setdefault(key, []).append(self._slow_since.pop(key))
            if night and night.result.time_us and key not in self.expected:
                self.expected[key] = Expected.starting(night)
        self.started.append(run.header.started)

    def _judge(self, run: Run, night: Observed, z: float) -> Judged:
        key = night.result.key
        expected, paired = self.expected.get(key), None
        stored: Row = {"time_us": night.result.time_us} | self._by_history(expected, night, z)
        row = stored
        if expected and (pair := run.pairs.get(key)):
            paired = verdicts.judge_pair(run, pair, self.floor)
            row = _with_pair(stored, paired, expected.level_for(night).latest.segment, night.segment, self.floor)
        if expected and row["verdict"] in (*verdicts.RED_IN_A_NIGHTLY, "faster"):
            faster = row["verdict"] == "faster"
            row = row | _between(expected.good, night if faster else expected.first_bad or night)
            if not faster and (bisection := run.bisections.get(key) or expected.bisection_of(row["verdict"])):
                row |= _blame(bisection, row)
        return Judged(night.result, row, night, stored, paired)

    def _by_history(self, expected: Expected | None, night: Observed, z: float) -> Row:
        if profiler := night.segment.profiler:
            return {"verdict": "incomparable", "reason": f"the run was made under {profiler}"}
        if not expected:
            return {"cautions": verdicts.cautions(None, night)} | (verdicts.judge_outcomes(None, night.result) or {})
        level = expected.level_for(night)
        before = level.latest
        row = {"base_us": math.exp(level.log), "nights": level.nights, "cautions": verdicts.cautions(before, night)}
        if decided := verdicts.judge_outcomes(before.result, night.result):
            return row | decided
        if reason := verdicts.why_incomparable(before.result, night.result):
            return row | {"verdict": "incomparable", "reason": reason}
        change, usual = night.log_time - level.log, level.noise
        # A point that is always timed once has no interval, and only the noise that it has learnt.
        noise = max(usual, night.noise) if night.interval or before.interval else usual
        deviation = math.hypot(noise, usual / math.sqrt(min(level.nights, LEVEL_NIGHTS)))
        row |= verdicts.judge_change(before, night, change, deviation, z, self.floor)
        if before.segment.card_id != night.segment.card_id:
            row = verdicts.allowing_for_clocks(row, before, night, change, self.floor)
        # By the usual noise alone: a noisy night may be unsure, but that must not let it into the level.
        moved = abs(change) > verdicts.threshold(usual * math.sqrt(2), z, self.floor)
        return row | {"noise_pct": 100 * usual if math.isfinite(usual) else None, "moved": change if moved else 0}

    def _take_in(self, judged: Judged, night: Observed, run: Run) -> None:
        key, verdict, stored = night.result.key, judged.row["verdict"], judged.stored
        expected, card = self.expected[key], night.segment.card_id
        level = expected.levels.get(card)
        if level and "change_pct" in stored:
            level.see(night)
        maybe_slower = verdict == "unsure" and level is not None and stored.get("moved", 0) > 0
        if judged.red or maybe_slower:
            expected.first_bad = expected.first_bad or night
            if verdict == "slower" or maybe_slower:
                self._slow_since.setdefault(key, len(self.series[key]) - 1)
            expected.bisection = run.bisections.get(key) or expected.bisection
            return
        expected.first_bad = expected.bisection = None
        self._slow_since.pop(key, None)
        changed = not night.result.same_code(expected.good.result)
        if not night.result.time_us or (night.result.host_delayed and verdict != "faster"):
            return
        if stored["verdict"] == "incomparable" or (verdict == "faster" and changed):
            # What the other cards took is of no more use.
            self.expected[key] = Expected.starting(night)
            return
        if not level:
            expected.levels[card] = Level(night)
        elif stored["verdict"] == "faster":
            level.gain(night)
        elif stored["verdict"] == "same" or not stored["moved"]:
            level.admit(night)
        if _is_no_slower(judged.paired):
            expected.good = night

    def steps(self, key: str) -> list[int]:
        """Positions in the key's series at which a new level starts. A red one counts however short it is."""
        if key not in self._steps:
            red = [self._slow_since[key]] if key in self._slow_since and self.judged[key].red else []
            known = [*self._accepted_steps.get(key, ()), *red]
            found = change_points([time_us for _, time_us in self.series.get(key, ())], self.floor)
            others = (step for step in found if all(abs(step - each) >= SHORTEST_LEVEL for each in known))
            self._steps[key] = sorted({*known, *others})
        return self._steps[key]

    @property
    def red(self) -> list[str]:
        return [key for key, judged in self.judged.items() if judged.red]

    def newest_first(self) -> list[str]:
        """The keys: red ones first, then by the night of their last change, and then by its size."""

        def news(key: str) -> tuple[bool, int, float]:
            judged, steps = self.judged[key], self.steps(key)
            night = self.series[key][steps[-1]][0] if steps else -1
            # What is red with no step has only just broken.
            return (
                judged.red,
                len(self.started) if judged.red and not steps else night,
                abs(judged.row.get("change_pct") or 0),
            )

        return sorted(self.judged, key=news, reverse=True)

    def rows(self) -> list[Row]:
        assert self.latest
        analysis, rows = Analysis(self.latest), []
        for key, judged in self.judged.items():
            dates = " ".join(self.started[self.series[key][step][0]][:10] for step in self.steps(key))
            row = judged.row | {"change_points": dates or None, "point": point_id(key)}
            rows.append(identity(analysis, judged.result, COLUMNS) | {name: row.get(name) for name in COLUMNS})
        return rows


def _is_no_slower(paired: Row | None) -> bool:
    """Whether a night that passed may become the good one. If each small loss did, they would never add up."""
    return not paired or (paired["verdict"] != "unsure" and paired.get("change_low_pct", 0) <= 0)


def _with_pair(stored: Row, paired: Row, then: Segment, now: Segment, floor: float) -> Row:
    """The history's verdict, corrected by timing the good commit on tonight's card."""
    verdict = paired["verdict"]
    if stored["verdict"] == "broken":
        return stored
    if verdict == "broken":
        return stored | {"verdict": verdict, "reason": paired["reason"]}
    if verdict not in verdicts.COMPARED:
        return stored | _also(stored, f"judged from the history, since {paired['reason']}")
    # An identical pair was not timed, and has no change to show.
    row = stored | {name: paired.get(name) for name in CHANGE} | {"time_us": paired["time_us"] or stored["time_us"]}
    if verdict in ("slower", "faster"):
        return row | {"verdict": verdict, "cause": "code", "reason": "timed beside its last good commit"}
    if verdict == "unsure":
        unclear = {"verdict": "unsure", "reason": "too noisy to tell from its last good commit"}
        return stored if stored["verdict"] in verdicts.RED_IN_A_NIGHTLY else row | unclear
    elsewhere = then.card_id != now.card_id
    unexplained_pct = stored.get("change_pct", 0) - paired.get("change_pct", 0)
    if (
        stored["verdict"] == "slower"
        and unexplained_pct > 100 * floor
        and (not elsewhere or then.versions != now.versions)
    ):
        return stored | {"cause": "environment", "reason": "its last good commit is now as slow"}
    if stored["verdict"] == "faster" and not elsewhere:
        return stored | {"cause": "environment", "reason": "its last good commit is now as fast"}
    cause = "card" if elsewhere and stored.get("moved") else None
    return row | {"verdict": "same", "cause": cause, "reason": "its last good commit takes as long on this card"}


def _blame(bisection: Bisection, row: Row) -> Row:
    if row.get("cause") == "environment":
        return {}
    commits = {"commits": _range(bisection.good, bisection.bad or "")}
    if bisection.reason:
        return commits | _also(row, f"no one commit was found, since {bisection.reason}")
    named = f"{short_commit(bisection.bad)} {bisection.subject}" if bisection.bad else "uncommitted changes"
    return commits | {"first_bad": named}


def _range(good: str, bad: str) -> str:
    return f"{short_commit(good)}..{short_commit(bad)}"


def _also(row: Row, reason: str) -> Row:
    return {"reason": "; ".join(filter(None, [row.get("reason"), reason]))}


def _between(good: Observed, bad: Observed) -> Row:
    old, new = good.segment, bad.segment
    changed = [
        f"{name} {old.versions.get(name)} to {new.versions.get(name)}"
        for name in old.versions | new.versions
        if old.versions.get(name) != new.versions.get(name)
    ]
    if not good.result.same_code(bad.result):
        changed.append("source")
    if old.card_id != new.card_id:
        changed.append("another card")
    before, after = good.result.sm_clock_mhz, bad.result.sm_clock_mhz
    if before and after and abs(after / before - 1) > verdicts.CLOCK_NOISE:
        changed.append(f"clock {before:.0f} to {after:.0f} MHz")
    commits = _range(old.git_commit, new.git_commit) if old.git_commit and new.git_commit else None
    return {"commits": commits, "also_changed": ", ".join(changed) or None}
