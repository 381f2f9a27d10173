"""bench beside nvbench, Kernel Tuner, Triton, FlashInfer and CuPy: how true, how steady and how quick each one is.

    pip install '.[cu13,benchmarks]' && python benchmarks/peers.py

It prints the tables of docs/peers.md, and takes about ten minutes on an H100. With the argument `sweep` it only
times the CUDA tuning sweep, and with `python` only what stands beside Triton's tools. Neither needs CUPTI.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from cupti_peers import PEERS, own_function
from peer_timers import TIMERS, Reading, points
from processes import python
from python_peers import PARTS
from spaces import space_of
from tables import table

from bench.analysis.numbers import amount
from bench.model.run import Run
from bench.store.reader import load_run

if TYPE_CHECKING:
    from cupti_clock import CuptiClock

HERE = Path(__file__).parent
# The timers that share a process, and in how many fresh ones they are run. nvbench runs only once in a process, and
# a process has one user of CUPTI.
ROUNDS = [
    (["do_bench", "cupyx", "Kernel Tuner", "do_bench_cudagraph"], 5),
    (["bench", "bench, warm"], 5),
    *(([name], 3) for name in PEERS),
    (["nvbench"], 3),
    (["nvbench, entropy"], 5),
]
SHORT_US = 25
# The true best is looked for among the variants that bench puts within this factor of the slower of the two picks.
CONTENDER = 1.05


def read_timers(folder: Path) -> dict[str, list[list[Reading]]]:
    """For each timer, its rounds. They are interleaved, so that a drift in the card falls on all alike."""
    rounds: dict[str, list[list[Reading]]] = {name: [] for name in TIMERS}
    for turn in range(max(count for _, count in ROUNDS)):
        for names in (names for names, count in ROUNDS if turn < count):
            python(HERE / "peer_timers.py", folder / "round.json", *names)
            for name, readings in json.loads((folder / "round.json").read_text()).items():
                rounds[name].append(readings)
    return rounds


def compare_timers(rounds: dict[str, list[list[Reading]]], clock: "CuptiClock") -> None:
    times = {name: [[us for us, _ in each] for each in zip(*found, strict=True)] for name, found in rounds.items()}
    medians = {name: [statistics.median(each) for each in found] for name, found in times.items()}
    truth = {cache: list(map(clock.duration_us, points(cache), medians["bench"])) for cache in ("cold", "warm")}
    rows = []
    for name, (cache, _) in TIMERS.items():
        errors = [abs(us - true) for us, true in zip(medians[name], truth[cache], strict=True) if true < SHORT_US]
        spreads = [100 * statistics.stdev(each) / statistics.fmean(each) for each in times[name]]
        walls = [1e3 * statistics.median(s for _, s in each) for each in zip(*rounds[name], strict=True)]
        figures = (f"{function(values):.2f}" for values in (errors, spreads) for function in (statistics.fmean, max))
        label = f"{name}, its method" if name in PEERS and not own_function(name) else name
        rows.append([label, cache, *figures, amount(statistics.fmean(walls)), amount(max(walls))])
    table(["Timer", "L2", "Error, µs", "worst", "Spread, %", "worst", "Wall time, ms", "worst"], rows)
    labels = [f"{point.kernel} {point.params.get('n', '')}".strip() for point in points("cold")]
    lines = [
        (name, values)
        for cache, true in truth.items()
        for name, values in [(f"**CUPTI, {cache}**", true), *((n, medians[n]) for n in TIMERS if TIMERS[n][0] == cache)]
    ]
    table(["µs", *labels], ([name, *(f"{us:.2f}" for us in values)] for name, values in lines))


def run_sweeps(folder: Path) -> tuple[float, Run, float, list[dict[str, int]]]:
    suite, run, picks = HERE / "tunable_gemm.yaml", folder / "sweep.jsonl", folder / "picks.json"
    _, ours = python("-m", "bench", "run", suite, "--no-report", "--out", run, caches=folder / "ours")
    _, theirs = python(HERE / "with_kernel_tuner.py", suite, picks, caches=folder / "theirs")
    return ours, load_run(run), theirs, json.loads(picks.read_text())


def time_sweeps(folder: Path) -> tuple[Run, list[dict[str, int]]]:
    """On two cores, and then on all. Gives what each tool found on all."""
    rows: list[list[str]] = []
    for cores in (two_cores(), os.sched_getaffinity(0)):
        os.sched_setaffinity(0, cores)
        (own := folder / f"on-{len(rows)}").mkdir()
        our_s, run, their_s, picks = run_sweeps(own)
        assert all(result.verified for result in run.results)
        rows.append([str(len(cores)), f"{our_s:.1f}", f"{their_s:.1f}", f"{their_s / our_s:.1f}"])
    table(["Host cores", "bench, s", "Kernel Tuner, s", "Ratio"], rows)
    return run, picks


def two_cores() -> set[int]:
    """Not two threads of one core."""
    first, *others = sorted(os.sched_getaffinity(0))
    siblings = (Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list") for cpu in (first, *others))
    own, *theirs = (file.read_text() if file.exists() else str(file) for file in siblings)
    return {first, next((cpu for cpu, listed in zip(others, theirs, strict=True) if listed != own), first)}


def compare_picks(run: Run, picks: list[dict[str, int]], clock: "CuptiClock") -> None:
    """Each tool's pick is judged in the state of L2 that it measured in."""
    losses: dict[str, list[str]] = {"cold": [], "warm": []}
    for cache, found in losses.items():
        swept = list(space_of(HERE / "tunable_gemm.yaml", [f"cache={cache}"]).points())
        for pick in picks:
            ours = {i: r.time_us or 0 for i, r in enumerate(run.results) if r.params["n"] == pick["n"]}
            best = min(ours, key=ours.__getitem__)
            theirs = next(index for index in ours if run.results[index].params == pick)
            contenders = [index for index, us in ours.items() if us <= CONTENDER * ours[theirs]]
            true = {index: clock.duration_us(swept[index], ours[index]) for index in contenders}
            found.append(f"{100 * (true[best if cache == 'cold' else theirs] / min(true.values()) - 1):.1f}")
    table(
        ["Tuner", *(f"Pick at {pick['n']}, % over the best" for pick in picks)],
        [["bench", *losses["cold"]], ["Kernel Tuner", *losses["warm"]]],
    )


def main() -> None:
    if sys.argv[1:] in ([], ["python"]):
        for part in PARTS:
            subprocess.run([sys.executable, HERE / "python_peers.py", part], check=True)
        if sys.argv[1:]:
            return
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:] == ["sweep"]:
            time_sweeps(Path(scratch))
            return
        rounds = read_timers(Path(scratch))
        run, picks = time_sweeps(Path(scratch))
    # Only now does this process touch the GPU.
    from cupti_clock import CuptiClock

    clock = CuptiClock(run.gpu)
    print(f"{run.gpu.name}, {len(os.sched_getaffinity(0))} host cores, {run.segments[-1].versions}\n")
    compare_timers(rounds, clock)
    compare_picks(run, picks, clock)


if __name__ == "__main__":
    main()
