"""The wall time and peak memory of the commands that need no GPU, on small and large inputs.

    python benchmarks/scale.py

The large runs repeat a recorded run's points under other names. They are inputs here, and no measurement of a GPU.
"""

import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from pathlib import Path

RECORDED = Path(__file__).parents[1] / "results/h100/gemm.jsonl"
KERNELS, BLOCKS = 4, 5
LONG = "use: gemm\nsweep: {{kernel: tiled, size: {{from: 1, to: {}}}, block: [4, 8, 16, 32]}}\n"
TYPO = "use: {}\nsweep: {{size: {{from: 64, to: {}, step: 64}}, blokc: [8, 16, 32]}}\n"


def write_run(path: Path, count: int, night: int = 0) -> Path:
    records = [json.loads(line) for line in RECORDED.read_text().splitlines()]
    timed = [record for record in records if record["type"] == "point"]
    started, noise = f"{date(2026, 1, 1) + timedelta(night)}T02:00:00+00:00", random.Random(night)
    lines = [r | {"started": started, "id": f"{night:012x}"} for r in records if r["type"] != "point"]
    places = itertools.product(range(KERNELS), range(1, count // KERNELS // BLOCKS + 1), range(1, BLOCKS + 1))
    for (kernel, size, block), point in zip(places, itertools.cycle(timed)):
        factor = noise.gauss(1, 0.002)
        times = {"time_us": point["time_us"] * factor, "samples_us": [us * factor for us in point["samples_us"]]}
        params = {"size": 64 * size, "block": 32 * block}
        lines.append(point | times | {"kernel": f"k{kernel}", "params": params, "key": f"{kernel} {size} {block}"})
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def measure(title: str, folder: Path, *arguments: str | Path, expected: int = 0) -> None:
    # A child's peak memory starts from its parent's, so the inputs are made in other processes.
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == expected, title
    print(f"| {title} | {time.perf_counter() - started:.2f} | {usage.ru_maxrss / 1024:,.0f} |", flush=True)


def first_point(sizes: int, folder: Path) -> None:
    """Until a dry run has written its first point. Memory is the command's own, and not its worker's."""
    run = folder / f"first-{uuid.uuid4().hex}.jsonl"
    (folder / "long.yaml").write_text(LONG.format(sizes))
    started = time.perf_counter()
    command = [sys.executable, "-m", "bench", "check", "long.yaml", "--out", str(run), "--no-report"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while not (run.exists() and b'"type":"point"' in run.read_bytes()):
            assert process.poll() is None
            time.sleep(0.005)
        elapsed_s, status = time.perf_counter() - started, Path(f"/proc/{process.pid}/status").read_text()
        process.kill()
    peak_mib = int(status.partition("VmHWM:")[2].split()[0]) / 1024
    print(f"| `check`, to the first of {4 * sizes:,} points | {elapsed_s:.2f} | {peak_mib:,.0f} |", flush=True)


def main() -> None:
    print("| Command | Seconds | Peak MiB |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(2) as makers:
        folder = Path(scratch)

        def bench(title: str, *arguments: str | Path, expected: int = 0) -> None:
            measure(title, folder, "-m", "bench", *arguments, expected=expected)

        bench("`--help`", "--help")
        (folder / "long.yaml").write_text(LONG.format(1))
        subprocess.run(
            [sys.executable, "-m", "bench", "check", "long.yaml"], cwd=folder, capture_output=True, check=True
        )
        for sizes in (5, 50_000):
            first_point(sizes, folder)
        for sizes in (5, 1000):
            (folder / "typo.yaml").write_text(TYPO.format("gemm", 64 * sizes))
            bench(
                f"`run` refusing a misspelt axis in a `gemm` sweep of {sizes:,} sizes", "run", "typo.yaml", expected=2
            )
        for count in (100, 10_000, 100_000):
            paths = [folder / f"{count}-{night}.jsonl" for night in range(2)]
            base, other = makers.map(write_run, paths, [count] * 2, range(2))
            bench(f"`export`, {count:,} points", "export", base)
            measure(f"`bench.load`, {count:,} points", folder, "-c", f"import bench; bench.load({str(base)!r})")
            bench(f"`compare`, {count:,} points", "compare", base, other)
            bench(f"`report`, {count:,} points", "report", base)
        nights = range(365)
        list(makers.map(write_run, [folder / f"history/{night}.jsonl" for night in nights], [500] * 365, nights))
        bench("`history`, 365 runs of 500 points", "history", "history")


if __name__ == "__main__":
    main()
