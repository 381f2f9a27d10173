"""Whether the nightly gate stays quiet on unchanged code, catches 2%, and gives intervals that hold.

    python benchmarks/stability.py [FOLDER]

Every run is a fresh process. Every other night has its problems and their points in a random order. Exits 1 if a
target is missed. FOLDER keeps the runs.
"""

import json
import random
import shutil
import statistics
import string
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from spaces import space_of

from bench.analysis.table import Analysis
from bench.analysis.verdicts import FLOOR
from bench.devices.choice import Target
from bench.model.records import Run
from bench.model.space import by_problem
from bench.runner.options import Options
from bench.store import history
from bench.store.reader import adapter, load_run
from bench.workflows.nightly import run_night
from bench.workflows.run import run_suites

HERE = Path(__file__).parent
SUITE = HERE / "stability.yaml"
NIGHTS = TRIES = 20
ALONE = 10


def first_measurements(path: Path) -> Run:
    """A night as it was before any suspect was measured again."""
    records = map(json.loads, reversed(path.read_text().splitlines()))
    firsts = {
        record["key"]: adapter("point").validate_python(record) for record in records if record["type"] == "point"
    }
    return replace(load_run(path), results=tuple(firsts.values()))


def quiet_and_true(folder: Path) -> bool:
    space = space_of(SUITE)
    chance, problems = random.Random(0), [list(points) for points in by_problem(space, space.points())]
    alarms = unsure = 0
    for night in range(NIGHTS + 1):
        shuffled = [p.id for each in chance.sample(problems, len(problems)) for p in chance.sample(each, len(each))]
        nights = run_night(SUITE, folder / "quiet", Target(), Options(points=shuffled if night % 2 else ()), FLOOR)
        alarms += bool(nights.red)
        unsure += sum(row["verdict"] == "unsure" for _, row in nights.judged.values())
        print(*(f"alarm: {key}\n" for key in nights.red), end="", flush=True)
    first, *reruns = map(first_measurements, history.run_files(folder / "quiet"))
    table = Analysis(first).table
    intervals = {
        r.key: ends for r, *ends in zip(first.results, table["time_low_us"], table["time_high_us"], strict=True)
    }

    def inside(runs: list[Run]) -> dict[str, list[bool]]:
        hits: dict[str, list[bool]] = {}
        for result in (result for run in runs for result in run.results):
            hits.setdefault(result.key, []).append(
                intervals[result.key][0] <= result.time_us <= intervals[result.key][1]
            )
        return hits

    def share(runs: list[Run]) -> float:
        return statistics.fmean(hit for hits in inside(runs).values() for hit in hits)

    alone = [
        load_run(path)
        for point in chance.sample([point for problem in problems for point in problem], ALONE)
        for path in run_suites([SUITE], [Target()], Options(out=folder / f"{point.id}.jsonl", points=[point.id]))
    ]
    worst, key = min((statistics.fmean(hits), key) for key, hits in inside(reruns).items())
    half_width = (table["time_high_us"] / table["time_us"] - 1).median()
    print(
        f"{NIGHTS} nights of {len(table)} points: {alarms} with an alarm; {unsure / NIGHTS:.1f} unsure points a night"
    )
    print(f"inside the first run's interval: {share(reruns):.1%}; in order {share(reruns[1::2]):.1%}, ", end="")
    print(f"reordered {share(reruns[::2]):.1%}, alone {share(alone):.0%} of {ALONE}")
    print(f"the worst point: {worst:.0%}, {key}\nmedian half-width: {half_width:.2%}", flush=True)
    return not alarms and min(share(reruns), share(alone)) >= 0.9 and worst >= 0.8 and half_width < 0.01


def catches(folder: Path) -> bool:
    """Each try is one slowed night on a copy of a history of five."""
    shutil.copy(HERE / "slowed.cu", folder)
    suite, template = folder / "slowed.yaml", string.Template((HERE / "slowed.yaml").read_text())
    suite.write_text(template.substitute(SLOWER=0))
    for _ in range(5):
        run_night(suite, folder / "before", Target(), Options(), FLOOR)
    suite.write_text(template.substitute(SLOWER=2))
    tries = []
    for attempt in range(TRIES):
        copy = shutil.copytree(folder / "before", folder / f"try-{attempt}")
        tries.append(run_night(suite, copy, Target(), Options(), FLOOR).judged)
    caught = []
    for key in tries[0]:
        rows = [judged[key][1] for judged in tries]
        caught.append(sum(row["verdict"] == "slower" for row in rows))
        change = statistics.median(row["change_pct"] for row in rows)
        print(f"{key}: {rows[0]['base_us']:.1f} µs, slowed by {change:.2f}%, caught {caught[-1]} of {TRIES} times")
    return min(caught) >= TRIES - 1


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        return int(not all([quiet_and_true(folder), catches(folder)]))


if __name__ == "__main__":
    sys.exit(main())
