"""A GEMM suite of this folder as a Kernel Tuner script. Writes the best params for each size.

python benchmarks/with_kernel_tuner.py SUITE.yaml PICKS.json [SECONDS]

With SECONDS it searches for that long, with the best of its strategies that we have tried, and checks no result.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import yaml

# Kernel Tuner imports PyTorch wherever it is installed. Those seconds are not its own.
sys.modules["torch"] = None  # type: ignore[assignment]


def main(path: Path, out: Path, seconds: float | None) -> None:
    import kernel_tuner

    suite = yaml.safe_load(path.read_text())
    axes, picks = suite["sweep"], []
    for n in axes.pop("n"):
        a, b = np.random.default_rng(0).uniform(-1, 1, (2, n, n)).astype(np.float32)
        limits = {"time_limit": seconds, "max_fevals": 10**5}
        searching: dict[str, Any] = {"strategy": "adaptive_tabu_greywolf", "strategy_options": limits}
        results, _ = kernel_tuner.tune_kernel(
            path.stem,
            path.with_suffix(".cu").read_text(),
            (n, n),
            [np.int32(n), a, b, np.zeros_like(a)],
            axes,
            grid_div_x=["block_size_x", "tile_x"],
            grid_div_y=["block_size_y", "tile_y"],
            restrictions=suite.get("where"),
            lang="cupy",
            quiet=True,
            **(searching if seconds else {"answer": [None, None, None, a @ b], "atol": 1e-3}),
        )
        best = min(
            (result for result in results if isinstance(result.get("time"), float)), key=lambda each: each["time"]
        )
        picks.append({"n": n} | {axis: int(best[axis]) for axis in axes})
        out.with_suffix(".tries").write_text(str(len(results)))
    out.write_text(json.dumps(picks))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]) if sys.argv[3:] else None)
