"""Reading a history folder, and accepting what is red in it. Nothing here needs CUDA."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from bench.analysis.history import History
from bench.analysis.verdicts import has_timings
from bench.errors import BenchError
from bench.model.point import point_id
from bench.store import history
from bench.store.reader import load_run

Histories = dict[tuple[str, str], tuple[History, Path]]


def replay(files: Iterable[Path], floor: float, passing_over: Callable[[Path], object] = lambda _: None) -> Histories:
    """By suite and GPU model, each with its newest file. Dry runs, and those of two revisions, are no nights."""
    found: Histories = {}
    for path in files:
        if not has_timings(run := load_run(path)) or run.header.against:
            passing_over(path)
            continue
        name = run.suite.name, run.gpu.name
        nights = found[name][0] if name in found else History(floor)
        nights.add(run, history.accepted(path))
        found[name] = nights, path
    return found


def read_history(folder: Path, floor: float, passing_over: Callable[[Path], object] = lambda _: None) -> Histories:
    if not (files := history.run_files(folder)):
        raise BenchError(f"{folder} holds no runs. `bench nightly SUITE --history {folder}` adds one.")
    if not (found := replay(files, floor, passing_over)):
        raise BenchError(f"{folder} holds no timings. `bench nightly SUITE --history {folder}` on a GPU makes them.")
    return found


def accept_red(folder: Path, floor: float, points: Collection[str]) -> int:
    """Take the newest night's times as normal for its red points, or for those of them in `points`."""
    chosen = {
        path: [key for key in nights.red if not points or point_id(key) in points]
        for nights, path in read_history(folder, floor).values()
    }
    if unknown := set(points) - {point_id(key) for keys in chosen.values() for key in keys}:
        raise BenchError(f"{min(unknown)} is not a red point of the newest runs in {folder}.")
    for path, keys in chosen.items():
        if keys:
            history.accept(path, keys)
    return sum(map(len, chosen.values()))
