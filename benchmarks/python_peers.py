"""bench beside Triton's own tools: `python benchmarks/peers.py python`, or one part of it:

python benchmarks/python_peers.py closures | first_call | sweep | candidates
"""

import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from processes import python
from tables import table

import bench
from bench.analysis.numbers import amount

HERE = Path(__file__).parent
TRIES = 5
FIRST_CALL = """
import time, torch
x = torch.ones(4096, device="cuda")
(x + x).sum().item()
started = time.perf_counter()
from bench import do_bench
do_bench(lambda: x + x)
print(time.perf_counter() - started)
"""


def operations() -> dict[str, tuple[Any, ...]]:
    """Each function, and its arrays."""
    import torch
    from torch.nn import functional

    single, half = (partial(torch.randn, device="cuda", dtype=dtype) for dtype in (torch.float32, torch.bfloat16))
    attention = partial(functional.scaled_dot_product_attention, is_causal=True)
    return {
        "add 2^12": (lambda a: a + a, single(2**12)),
        "gelu 2^19": (functional.gelu, half(2**19)),
        "square 2^20": (torch.square, single(2**20)),
        "layer norm 1024²": (lambda a: functional.layer_norm(a, (1024,)), half(1024, 1024)),
        "fill 2^22": (lambda a: a.fill_(1), single(2**22)),
        "sum 2^22": (torch.sum, single(2**22)),
        "saxpy 2^22": (lambda x, y: y.add_(x, alpha=2), single(2**22), single(2**22)),
        "linear 16 × 4096²": (functional.linear, half(16, 4096), half(4096, 4096)),
        "softmax 2048²": (lambda a: a.softmax(-1), single(2048, 2048)),
        "four kernels 2^20": (lambda a: (a * 2 + 1).relu().sum(), single(2**20)),
        "transpose 3000²": (lambda a: a.T.contiguous(), half(3000, 3000)),
        "matmul 2048³": (torch.mm, half(2048, 2048), half(2048, 2048)),
        "square 2^24": (torch.square, single(2**24)),
        "attention 16 × 2048": (attention, *half(3, 1, 16, 2048, 128)),
        "add 2^27": (torch.add, single(2**27), single(2**27)),
        "fp32 matmul 5120³": (torch.mm, single(5120, 5120), single(5120, 5120)),
    }


def timed(action: Callable[[], float]) -> tuple[float, float]:
    """The medians of what it gives, and of the milliseconds that it takes."""
    found = []
    for _ in range(TRIES):
        started = time.perf_counter()
        found.append((action(), 1e3 * (time.perf_counter() - started)))
    return statistics.median(value for value, _ in found), statistics.median(ms for _, ms in found)


def closures() -> None:
    from triton.testing import do_bench

    rows = []
    for name, (function, *arrays) in operations().items():
        rotating = [bench.time(function, *arrays) for _ in range(3)]
        true_us = statistics.median(map(float, rotating))
        (ours, our_ms), (theirs, their_ms) = (
            timed(partial(timer, partial(function, *arrays))) for timer in (bench.do_bench, do_bench)
        )
        within = abs(1e3 * ours - true_us) <= max(0.7, 0.08 * true_us)
        verdict = ("yes" if within else "no") if {each.method for each in rotating} == {"graph"} else "did not rotate"
        rows.append(
            [name, *map(amount, (true_us, 1e3 * ours, 1e3 * theirs)), verdict, *map(amount, (our_ms, their_ms))]
        )
    table(["Call", "Rotating, µs", "bench", "Triton", "Within 0.7 µs or 8%", "bench, ms", "Triton, ms"], rows)


def first_call() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        times = [f"{float(python('-c', FIRST_CALL, caches=scratch)[0]):.2f}" for _ in range(2)]
    table(["First do_bench, with empty caches, s", "After that"], [times])


def sweep() -> None:
    suite = HERE / "triton_matmul.py"
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        _, our_s = python("-m", "bench", "run", suite, "--no-report", "--out", run := f"{ours}/run.jsonl", caches=ours)
        printed, their_s = python(suite, caches=theirs)
        points = bench.load(run).query("kernel == 'tiled'")
    assert len(points) == points["verified"].sum() == 324
    losses = []
    for pick in json.loads(printed):
        picked = points.query(" and ".join(f"{name} == {value}" for name, value in pick.items()))["time_us"].min()
        losses.append(f"{100 * (picked / points[points['m'] == pick['m']]['time_us'].min() - 1):.1f}")
    figures = [str(len(os.sched_getaffinity(0))), f"{our_s:.1f}", f"{their_s:.1f}", f"{their_s / our_s:.1f}"]
    table(
        ["Host cores", "bench, s", "triton.autotune, s", "Ratio", "Its picks, % over our best"],
        [[*figures, ", ".join(losses)]],
    )


def candidates() -> None:
    """Each new one has a kernel that no cache holds. Every third follows a crash."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(HERE.parent / "examples/python", Path(scratch, "judged"))
        os.environ["TRITON_CACHE_DIR"], fused = f"{scratch}/triton", (folder / "candidates/fused.py").read_text()

        def judge(name: str) -> str:
            return str(
                bench.run(folder / "judge.py", settings=f"kernel={name}", out=Path(tempfile.mkdtemp(dir=scratch), "r"))[
                    "status"
                ][0]
            )

        assert judge("fused") == "ok"
        for number in range(9):
            crashed = number % 3 == 2 and judge("crashes") == "crashed"
            started = time.perf_counter()
            (folder / f"candidates/new_{number}.py").write_text(fused.replace("bias_and_silu", f"kernel_{number}"))
            assert judge(f"new_{number}") == "ok"
            rows.append((crashed, time.perf_counter() - started))
    groups = [[seconds for crashed, seconds in rows if crashed == after] for after in (False, True)]
    figures = [f"{function(each):.2f}" for each in groups for function in (statistics.median, max)]
    table(["One more candidate, s", "worst", "After a crash, s", "worst"], [figures])


PARTS = {"closures": closures, "first_call": first_call, "sweep": sweep, "candidates": candidates}

if __name__ == "__main__":
    PARTS[sys.argv[1]]()
