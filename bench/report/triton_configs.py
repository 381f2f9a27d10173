"""Chosen points as Python source: the lists that `triton.autotune` takes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from bench.analysis import winners
from bench.analysis.winners import Pick
from bench.errors import BenchError
from bench.model.records import TRITON_OPTIONS, Result
from bench.model.run import Run

Choose = Callable[[Run, str], Sequence[Pick]]


def as_triton(runs: Sequence[Run], choose: Choose) -> str:
    """One list is called `configs`. Several are named for their kernels."""
    lists: dict[str, list[str]] = defaultdict(list)
    for run in runs:
        for name, configs in _lists(run, choose):
            lists[re.sub(r"\W", "_", name, flags=re.ASCII)] += configs
    if not lists:
        raise BenchError(
            "No verified point of this run launches a Triton kernel. For other kernels, use --format json."
        )
    parts = ["import triton\n"]
    for name, configs in lists.items():
        lines = "".join(f"    {config},\n" for config in dict.fromkeys(configs))
        parts.append(f"configs{f'_{name}' if len(lists) > 1 else ''} = [\n{lines}]\n")
    return "\n".join(parts)


def _lists(run: Run, choose: Choose) -> Iterator[tuple[str, list[str]]]:
    """Of a call's several Triton launches, each that the sweep tunes has a list."""
    for kernel in dict.fromkeys(each.kernel for each in run.results if each.verified and _launched(each, 0)):
        results = [result for result in run.results if result.kernel == kernel]
        picked = [run.results[pick.row] for pick in choose(run, kernel)]
        tuned = {place: _tuned(run, results, place) for place in range(max(len(each.launches) for each in picked))}
        places = [place for place, names in tuned.items() if names] or [0]
        for place in places:
            launches = filter(None, (_launched(result, place) for result in picked))
            configs = [_config(launch, tuned.get(place, set())) for launch in launches]
            yield f"{kernel}_{place + 1}" if len(places) > 1 else kernel, configs


def _launched(result: Result, place: int) -> dict[str, object]:
    return dict(result.launches[place].triton or {}) if place < len(result.launches) else {}


def _tuned(run: Run, results: Sequence[Result], place: int) -> set[str]:
    """The constants that follow from the configuration alone, and that it sets. The caller goes on passing the rest."""
    in_contests, in_configurations = defaultdict[object, set[object]](set), defaultdict[object, set[object]](set)
    varied, unsteady = set[str](), set[str]()
    for result in results:
        for name, value in _launched(result, place).items():
            (values := in_contests[name, run.contest(result)]).add(value)
            if len(values) > 1 or name in run.suite.tuning(result.params):
                varied.add(name)
            (values := in_configurations[name, winners.configuration(run, result)]).add(value)
            if len(values) > 1:
                unsteady.add(name)
    return varied - unsteady


def _config(launch: dict[str, object], tuned: set[str]) -> str:
    constants = {name: value for name, value in launch.items() if name in tuned and name not in TRITON_OPTIONS}
    usual = {"num_ctas": 1}
    options = [f"{name}={launch[name]!r}" for name in TRITON_OPTIONS if launch.get(name) not in (None, usual.get(name))]
    return f"triton.Config({', '.join([repr(constants), *options])})"
