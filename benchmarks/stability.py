"""Whether the gates stay quiet on unchanged code, catch small changes, and give intervals that hold.

    python benchmarks/stability.py paired            # --against: no alarm, and half a percent caught
    python benchmarks/stability.py reruns [FOLDER]   # nights on one card: no alarm, and intervals that hold
    python benchmarks/stability.py history           # the same with no repository: 2% caught
    python benchmarks/stability.py begin FOLDER      # starts a history; carry FOLDER to another machine, and there:
    python benchmarks/stability.py continue FOLDER   # no alarm, and the commit of eight that cost 2% is named

Every run is a fresh process. Exits 1 if a target is missed.
"""

import json
import random
import shutil
import statistics
import string
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd
from spaces import space_of

from bench.analysis.comparison import compare_revisions
from bench.analysis.history import History
from bench.analysis.table import Analysis
from bench.devices.choice import Target
from bench.model import turns
from bench.model.run import Run
from bench.model.space import by_problem
from bench.runner.git import git
from bench.runner.options import Options
from bench.runner.supervisor import Supervisor
from bench.store import history
from bench.store.reader import adapter, load_run
from bench.workflows.against import compare_against
from bench.workflows.nightly import Nightly, run_night
from bench.workflows.results import analyse
from bench.workflows.run import run_suites

HERE = Path(__file__).parent
SUITE = HERE / "stability.yaml"
NIGHTS = TRIES = 20
ALONE = 10


def night_of(suite: Path, folder: Path, options: Options | None = None) -> History:
    with Supervisor(Target()) as supervisor:
        return run_night(suite, supervisor, Nightly(folder), options or Options())


def first_measurements(path: Path) -> Run:
    """A night as it was before any suspect was measured again."""
    records = map(json.loads, reversed(path.read_text().splitlines()))
    firsts = {
        record["key"]: adapter("point").validate_python(record) for record in records if record["type"] == "point"
    }
    return replace(load_run(path), results=tuple(firsts.values()))


def quiet_and_true(folder: Path) -> bool:
    """Every other night has its problems and their points in a random order."""
    space = space_of(SUITE)
    chance, problems = random.Random(0), [list(points) for points in by_problem(space, space.points())]
    alarms = unsure = 0
    for night in range(NIGHTS + 1):
        shuffled = [p.id for each in chance.sample(problems, len(problems)) for p in chance.sample(each, len(each))]
        nights = night_of(SUITE, folder / "quiet", Options(points=shuffled if night % 2 else ()))
        alarms += bool(nights.red)
        unsure += sum(judged.row["verdict"] == "unsure" for judged in nights.judged.values())
        print(*(f"alarm: {key}\n" for key in nights.red), end="", flush=True)
    first, *later = map(first_measurements, history.run_files(folder / "quiet"))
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
    worst, key = min((statistics.fmean(hits), key) for key, hits in inside(later).items())
    half_width = (table["time_high_us"] / table["time_us"] - 1).median()
    print(
        f"{NIGHTS} nights of {len(table)} points: {alarms} with an alarm; {unsure / NIGHTS:.1f} unsure points a night"
    )
    print(f"inside the first run's interval: {share(later):.1%}; in order {share(later[1::2]):.1%}, ", end="")
    print(f"reordered {share(later[::2]):.1%}, alone {share(alone):.0%} of {ALONE}")
    print(f"the worst point: {worst:.0%}, {key}\nmedian half-width: {half_width:.2%}", flush=True)
    return not alarms and min(share(later), share(alone)) >= 0.9 and worst >= 0.8


def catches(folder: Path) -> bool:
    """Each try is one slowed night on a copy of a history of five."""
    shutil.copy(HERE / "slowed.cu", folder)
    suite, template = folder / "slowed.yaml", string.Template((HERE / "slowed.yaml").read_text())
    suite.write_text(template.substitute(SLOWER=0))
    for _ in range(5):
        night_of(suite, folder / "before")
    suite.write_text(template.substitute(SLOWER=2))
    tries = []
    for attempt in range(TRIES):
        copy = shutil.copytree(folder / "before", folder / f"try-{attempt}")
        tries.append(night_of(suite, copy).judged)
    caught = []
    for key in tries[0]:
        rows = [judged[key].row for judged in tries]
        caught.append(sum(row["verdict"] == "slower" for row in rows))
        change = statistics.median(row["change_pct"] for row in rows)
        print(f"{key}: {rows[0]['base_us']:.1f} µs, slowed by {change:.2f}%, caught {caught[-1]} of {TRIES} times")
    return min(caught) >= TRIES - 1


def commit(project: Path, subject: str) -> str:
    git(project, "add", "-A")
    git(project, "-c", "user.name=stability", "-c", "user.email=", "commit", "-q", "--allow-empty", "-m", subject)
    return git(project, "rev-parse", "HEAD")


def slow_down(project: Path, name: str, percent: float) -> Path:
    suite = project / "benchmarks" / name
    suite.write_text(string.Template((HERE / name).read_text()).substitute(SLOWER=percent))
    return suite


def new_project(folder: Path) -> Path:
    """A repository with the suites and their kernels."""
    project = folder / "project"
    for name in ("benchmarks", "kernels"):
        shutil.copytree(HERE.parent / name, project / name, ignore=shutil.ignore_patterns("__pycache__"))
    (project / ".gitignore").write_text("__pycache__")
    for name in ("slowed.yaml", "slowed_triton.yaml"):
        slow_down(project, name, 0)
    git(project, "init", "-q")
    commit(project, "Start")
    return project


def disguise(project: Path, number: int) -> None:
    """Gives each kernel of the suite a binary that differs only by a variable which nothing reads."""
    for name in ("saxpy/per_element.cu", "saxpy/vectorised.cu", "gemm/tiled.cu"):
        text = (HERE.parent / "kernels" / name).read_text()
        (project / "kernels" / name).write_text(f"{text}\n__device__ int unread = {number + 1};\n")


def against_head(suite: Path, folder: Path, settings: list[str], supervisor: Supervisor) -> pd.DataFrame:
    """The verdicts. The next try gets another worker."""
    out = Path(tempfile.mkdtemp(dir=folder), "run.jsonl")
    compare_against(suite, "HEAD", supervisor, Options(settings, out), turns.FLOOR)
    supervisor.restart()
    return compare_revisions(analyse(out))


def quiet_in_pairs(project: Path, folder: Path) -> bool:
    alarms, seconds, counts = 0, [], Counter[str]()
    for attempt in range(TRIES):
        disguise(project, attempt)
        started = time.perf_counter()  # With the worker's start, and the compiling.
        with Supervisor(Target()) as supervisor:
            table = against_head(project / "benchmarks" / SUITE.name, folder, [], supervisor)
        assert table["change_pct"].notna().all(), "every point has to be timed"
        alarms += "slower" in set(table["verdict"])
        counts.update(table["verdict"])
        seconds.append(time.perf_counter() - started)
        print(f"try {attempt}: {seconds[-1]:.1f} s, {dict(Counter(table['verdict']))}", flush=True)
        if len(moved := table[table["verdict"].isin(("slower", "faster"))]):
            print(moved.dropna(axis="columns", how="all").to_string(), flush=True)
    per_100_s = statistics.median(seconds) * 100 / len(table)
    print(f"{TRIES} tries of {len(table)} points: {alarms} with an alarm; {dict(counts)}; {per_100_s:.1f} s for 100")
    return not alarms and per_100_s < 15


def caught_in_pairs(project: Path, folder: Path) -> bool:
    caught = []
    for name, percent in (("slowed.yaml", 0.5), ("slowed_triton.yaml", 1)):
        suite = slow_down(project, name, percent)
        with Supervisor(Target()) as supervisor:
            tries = pd.concat([against_head(suite, folder, ["cache=cold,warm"], supervisor) for _ in range(TRIES)])
        for point, rows in tries.groupby(["kernel", "n", "cache"]):
            caught.append((rows["verdict"] == "slower").sum())
            base_us, change = rows["base_us"].median(), rows["change_pct"].median()
            print(f"{point}: {base_us:.1f} µs, slowed by {change:.2f}%, caught {caught[-1]} of {TRIES}", flush=True)
    return min(caught) >= TRIES - 1


def paired(folder: Path) -> bool:
    project = new_project(folder)
    return all([quiet_in_pairs(project, folder), caught_in_pairs(project, folder)])


def nights_of(folder: Path) -> list[History]:
    return [night_of(folder / "project/benchmarks" / name, folder / "history") for name in (SUITE.name, "slowed.yaml")]


def begin(folder: Path) -> bool:
    new_project(folder)
    return not any(nights.red for _ in range(3) for nights in nights_of(folder))


def carry_on(folder: Path) -> bool:
    project, earlier = folder / "project", {card_of(path) for path in history.run_files(folder / "history")}
    alarms = [key for nights in nights_of(folder) for key in nights.red]
    if card_of(history.run_files(folder / "history")[-1]) in earlier:
        print("This is the card on which the history was begun.")
        return False
    culprit, commits = random.randrange(8), []
    for number in range(8):
        disguise(project, number)
        slow_down(project, "slowed.yaml", 2 if number >= culprit else 0)
        commits.append(commit(project, f"Change {number}"))
    steady, slowed = nights_of(folder)
    named = [row["first_bad"] for row in slowed.rows()]
    print(f"alarms: {[*alarms, *steady.red]}\nthe culprit: {commits[culprit][:12]}\nnamed: {named}")
    return not alarms and not steady.red and set(named) == {f"{commits[culprit][:12]} Change {culprit}"}


def card_of(path: Path) -> str | None:
    return load_run(path).segments[0].card_id


def main() -> int:
    parts = {"paired": paired, "reruns": quiet_and_true, "history": catches, "begin": begin, "continue": carry_on}
    if not sys.argv[1:] or sys.argv[1] not in parts:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        return int(not parts[sys.argv[1]](Path(sys.argv[2] if sys.argv[2:] else scratch).resolve()))


if __name__ == "__main__":
    sys.exit(main())
