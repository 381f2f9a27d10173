"""Two runs or two revisions, point by point: a verdict on one GPU model, and ratios across two."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import pandas as pd

from bench.analysis import verdicts
from bench.analysis.roofs import NEAR_ROOF
from bench.analysis.table import Analysis
from bench.analysis.verdicts import Observed
from bench.errors import BenchError
from bench.model import turns
from bench.model.records import Result
from bench.model.run import Run

SAME_GPU = (
    *("verdict", "base_us", "time_us", "change_pct", "change_low_pct", "change_high_pct", "speedup"),
    *("reason", "cautions"),
)
ACROSS_GPUS = ("base_sol_pct", "sol_pct", "predicted_speedup", "scaling_pct")
TAKEN = ("run", *SAME_GPU, *ACROSS_GPUS)
# Below this share of the speedup that the hardware predicts, a kernel has failed to scale.
SCALED_PCT = 90
SCALING_RULE = (
    f"The roofs predict a speedup only for a point that reached {NEAR_ROOF:.0%} of its roof on the base card. "
    f"With under {SCALED_PCT}% of that speedup, it has failed to scale."
)


def identity(analysis: Analysis, result: Result, taken: Collection[str] = TAKEN) -> dict[str, Any]:
    """The columns that name a point. An axis gives way to the table's other columns, which are `taken`."""
    run = analysis.run
    axes = {
        f"param_{axis}" if axis in taken else column: result.params.get(axis) for axis, column in analysis.axes.items()
    }
    return {"suite": run.suite.name, "gpu": run.gpu.name, "kernel": result.kernel, **axes, "cache": result.cache}


def frame(rows: Sequence[dict[str, Any]], last: Sequence[str]) -> pd.DataFrame:
    """The points' own columns, with whole numbers kept whole, and then `last`."""
    first = [name for name in dict.fromkeys(name for row in rows for name in row) if name not in (*last, "cache")]
    table = pd.DataFrame(rows, columns=[*first, "cache", *last])
    return table.assign(**{name: table[name].convert_dtypes() for name in first})


def pairs(base: Sequence[Result], other: Sequence[Result]) -> Iterator[tuple[int | None, int | None]]:
    """Rows of the two, joined on their keys; and what is left over, on all of the key but the cache state."""

    def without_cache(result: Result) -> tuple[str, str]:
        return result.kernel, result.key.rpartition(f'" {result.cache}')[2]

    rows, keys = {result.key: row for row, result in enumerate(base)}, {result.key for result in other}
    left = {without_cache(result): row for row, result in enumerate(base) if result.key not in keys}
    matched = set()
    for row, result in enumerate(other):
        match = rows[result.key] if result.key in rows else left.pop(without_cache(result), None)
        matched.add(match)
        yield match, row
    yield from ((row, None) for row in range(len(base)) if row not in matched)


def _joined(base: Run, other: Run) -> Iterator[tuple[int | None, int | None]]:
    """A search tries some points only, and many of them fail. So only what the base timed in full is judged."""
    for i, j in pairs(base.results, other.results):
        if not (base.tuning or other.tuning) or (i is not None and j is not None and base.results[i].status == "ok"):
            yield i, j


def compare(base: Analysis, others: Sequence[Analysis], floor: float = verdicts.FLOOR) -> pd.DataFrame:
    joined = [(other, *pair) for other in others for pair in _joined(base.run, other.run)]
    if not joined and any(each.run.tuning for each in (base, *others)):
        raise BenchError("A search chooses its points, and these runs share none. Compare their `bench export --best`.")
    z = verdicts.z_for(sum(after is not None for _, _, after in joined))
    rows = [{"run": other.run.header.id} | _row(base, i, other, j, z, floor) for other, i, j in joined]
    across = any(other.run.gpu.name != base.run.gpu.name for other in others)
    return frame(rows, SAME_GPU + ACROSS_GPUS if across else SAME_GPU)


def rows_by_key(base: Analysis, others: Sequence[Analysis]) -> dict[str, int]:
    """Each point's first row in the table of `compare`."""
    keys = [
        other.run.results[j].key if j is not None else base.run.results[i or 0].key
        for other in others
        for i, j in _joined(base.run, other.run)
    ]
    return {key: row for row, key in reversed(list(enumerate(keys)))}


def compare_revisions(analysis: Analysis, floor: float | None = None) -> pd.DataFrame:
    """The two sides of a run that `bench compare --against` wrote. The floor is by default the run's own."""
    run, rows = analysis.run, []
    floor = floor or run.header.floor or turns.FLOOR
    for pair in run.pairs.values():
        if result := pair.after or pair.before:
            row = verdicts.judge_pair(run, pair, floor)
            speedup = 1 / (1 + row["change_pct"] / 100) if "change_pct" in row else None
            rows.append({"run": run.header.id} | identity(analysis, result) | row | {"speedup": speedup})
    if not rows:
        raise BenchError("The run stopped before it had compared a point. Run it again.")
    return frame(rows, SAME_GPU)


def _row(base: Analysis, i: int | None, other: Analysis, j: int | None, z: float, floor: float) -> dict[str, Any]:
    before, after = None if i is None else base.run.results[i], None if j is None else other.run.results[j]
    if after is None or j is None:
        assert before
        return identity(base, before) | {"gpu": other.run.gpu.name, "verdict": "missing", "base_us": before.time_us}
    same_gpu = base.run.gpu.name == other.run.gpu.name
    row = identity(other, after) | {"base_us": before and before.time_us, "time_us": after.time_us}
    old, new = None if i is None else Observed.of(base, i), Observed.of(other, j)
    row["cautions"] = verdicts.cautions(old, new)
    if decided := verdicts.judge_outcomes(before, after):
        # That another model cannot run a point is no fault.
        elsewhere = decided["verdict"] == "broken" and after.status == "skipped" and not same_gpu
        return row | decided | ({"verdict": "missing"} if elsewhere else {})
    assert old and before and i is not None
    profiler = old.segment.profiler or new.segment.profiler
    if reason := f"a run was made under {profiler}" if profiler else verdicts.why_incomparable(before, after):
        return row | {"verdict": "incomparable", "reason": reason}
    assert before.time_us and after.time_us
    row |= verdicts.judge_two(old, new, z, floor) | {"speedup": (speedup := before.time_us / after.time_us)}
    if same_gpu:
        return row
    row |= {"verdict": None, "reason": None}
    if base.impossible[i] or other.impossible[j]:
        return row
    for name, analysis, result, time_us in (
        ("base_sol_pct", base, before, before.time_us),
        ("sol_pct", other, after, after.time_us),
    ):
        row[name] = (least := analysis.datasheet.floor(result)) and 100 * least.time_us / time_us
    old_floor, new_floor = base.floors[i], other.floors[j]
    if old_floor and new_floor and old_floor.time_us >= NEAR_ROOF * before.time_us:
        predicted = old_floor.time_us / new_floor.time_us
        row |= {"predicted_speedup": predicted, "scaling_pct": 100 * speedup / predicted}
    return row


def best_choices(base: Analysis, other: Analysis) -> list[dict[str, Any]]:
    """Each kernel's best tuning on each card, and what each card loses by keeping the other's."""
    suite, problems = base.run.suite, dict[tuple[str, str], list[tuple[Result, Result]]]()
    for i, j in pairs(base.run.results, other.run.results):
        if i is not None and j is not None:
            before, after = base.run.results[i], other.run.results[j]
            if before.time_us and after.time_us and not verdicts.why_incomparable(before, after):
                problem = suite.label(suite.sizes(before.params), before.cache)
                problems.setdefault((before.kernel, problem), []).append((before, after))
    choices = []
    for (kernel, problem), points in problems.items():
        if len(points) > 1:
            times = [[result.time_us or 0 for result in pair] for pair in points]
            best = [min(range(len(points)), key=lambda index: times[index][side]) for side in (0, 1)]
            tunings = [suite.tuning(points[index][0].params) for index in best]
            losses = [100 * (times[best[1 - side]][side] / times[best[side]][side] - 1) for side in (0, 1)]
            names = ("kernel", "problem", "base_best", "other_best", "base_loss_pct", "other_loss_pct")
            choices.append(dict(zip(names, (kernel, problem, *map(suite.label, tunings), *losses), strict=True)))
    return choices


def scaling_sentences(base: Analysis, other: Analysis) -> list[str]:
    """For each kernel, its largest problem at the other card's best tuning."""
    sentences = {}
    joined = [(i, j) for i, j in pairs(base.run.results, other.run.results) if i is not None and j is not None]
    results = other.run.results
    joined.sort(key=lambda p: (results[p[1]].cache == "cold", results[p[1]].bytes or 0, -(results[p[1]].time_us or 0)))
    for i, j in joined:
        if "speedup" in (row := _row(base, i, other, j, 0, 0)):
            prediction = "; no roof bound it on the base card"
            if "scaling_pct" in row:
                failed = ": it failed to scale" if row["scaling_pct"] < SCALED_PCT else ""
                prediction = f", where its roofs predict {row['predicted_speedup']:.2f}×{failed}"
            sentences[results[j].kernel] = (
                f"{results[j].kernel} ({other.label(results[j])}) runs {row['speedup']:.2f}× as fast on "
                f"{other.run.gpu.name}{prediction}."
            )
    return list(sentences.values())
