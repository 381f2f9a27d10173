"""The kernel library against its targets, cold and beside the baseline. Exits 1 if one is missed.

    python benchmarks/targets.py [SEED] [FOLDER]

SEED draws the 20 GEMM shapes: take one that the rules were not tuned on. FOLDER keeps the runs. Each figure is that of
the last rung that takes the problem, which is the family's own choice, and not of the one that proved fastest.
"""

import random
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import yaml
from tables import table

import bench
from bench.suites.yaml.load import load_suite

SUITES = Path(__file__).with_name("targets")
LADDERS = {"gemm": ["pipelined", "split_k", "few_rows"], "tensor_gemm": ["fitted", "split_k", "padded", "few_rows"]}
SHAPES, RAGGED_SHAPES = 20, 5
# A name, what was reached, and the least that is asked.
Figure = tuple[str, float, float]


def drawn_shapes(seed: int) -> list[list[int]]:
    """Even in the logarithm. Models' layers are multiples of 128 wide; the ragged shapes are any whole numbers."""
    draw = random.Random(seed)

    def extent(lowest: int, highest: int, unit: int) -> int:
        return unit * round(lowest * float((highest / lowest) ** draw.random()) / unit)

    units = [(1, 1)] * RAGGED_SHAPES + [(16, 128)] * (SHAPES - RAGGED_SHAPES)
    return [[extent(16, 8192, rows), extent(256, 32768, width), extent(256, 32768, width)] for rows, width in units]


def top_rungs(suite: Path, folder: Path, problem: list[str], *settings: str) -> pd.DataFrame:
    rows = bench.run(suite, settings=settings, out=folder / f"{suite.stem}.jsonl")
    if not (failed := rows[~rows["status"].isin(("ok", "skipped"))]).empty:
        sys.exit(failed[["kernel", *problem, "status", "reason"]].to_string())
    spec = load_suite(suite).spec
    ladder = [str(name) for name, kernel in spec.kernels.items() if not kernel.call and name != spec.baseline]
    rows = rows[rows["kernel"].isin(ladder) & (rows["status"] == "ok")]
    return rows.sort_values("kernel", key=lambda names: names.map(ladder.index)).groupby(problem).tail(1)


def figures(seed: int, folder: Path) -> Iterator[Figure]:
    for family, ladder in LADDERS.items():
        sweep = {"kernel": [*ladder, "cublas"], "m, n, k": drawn_shapes(seed)}
        (suite := folder / f"{family}.yaml").write_text(
            yaml.dump({"use": family, "baseline": "cublas", "sweep": sweep})
        )
        rows = top_rungs(suite, folder, [*"mnk"]).sort_values("speedup")
        assert len(rows) == SHAPES
        cells = rows[["m", "n", "k", "kernel", "time_us", "speedup"]].round(2).astype(str)
        table(["m", "n", "k", family, "µs", "× cuBLAS"], cells.to_numpy().tolist())
        yield f"`{family}`, geometric mean, × cuBLAS", statistics.geometric_mean(rows["speedup"]), 1
        yield f"`{family}`, worst, × cuBLAS", rows["speedup"].min(), 0.8
    rows = top_rungs(SUITES / "fp8_gemm.yaml", folder, ["size"], "size=4096")
    yield "fp8 at 4096³, × cuBLASLt", rows["speedup"].item(), 0.9
    for name in ("softmax", "rms_norm"):
        rows = top_rungs(SUITES / f"{name}.yaml", folder, ["columns"])
        yield from (
            (f"`{name}`, {row['columns']:,} columns, GB/s", row["gb_per_s"], 2900) for _, row in rows.iterrows()
        )
    rows = top_rungs(SUITES / "scan.yaml", folder, ["size"], "size=2^28", "block=256")
    yield "`scan`, × CUB", rows["speedup"].item(), 1


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(sys.argv[2] if sys.argv[2:] else scratch)).mkdir(parents=True, exist_ok=True)
        found = list(figures(int(sys.argv[1]) if sys.argv[1:] else 0, folder))
    table(["What", "Reached", "Target"], ([name, f"{value:,.2f}", f"{least:,}"] for name, value, least in found))
    return int(not all(value >= least for _, value, least in found))


if __name__ == "__main__":
    sys.exit(main())
