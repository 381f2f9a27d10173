"""The sweep of tunable_gemm.yaml as a Kernel Tuner script. Writes the best params for each size to the file named."""

import json
import sys
from pathlib import Path

import numpy as np
import yaml

HERE = Path(__file__).parent
# Kernel Tuner imports PyTorch wherever it is installed. Those seconds are not its own.
sys.modules["torch"] = None  # type: ignore[assignment]


def main() -> None:
    import kernel_tuner

    axes = yaml.safe_load((HERE / "tunable_gemm.yaml").read_text())["sweep"]
    picks = []
    for n in axes.pop("n"):
        a, b = np.random.default_rng(0).uniform(-1, 1, (2, n, n)).astype(np.float32)
        results, _ = kernel_tuner.tune_kernel(
            "tunable_gemm",
            (HERE / "tunable_gemm.cu").read_text(),
            (n, n),
            [np.int32(n), a, b, np.zeros_like(a)],
            axes,
            grid_div_x=["block_size_x", "tile_x"],
            grid_div_y=["block_size_y", "tile_y"],
            answer=[None, None, None, a @ b],
            atol=1e-3,
            lang="cupy",
            quiet=True,
        )
        best = min(results, key=lambda result: result["time"])
        picks.append({"n": n} | {axis: int(best[axis]) for axis in axes})
    Path(sys.argv[1]).write_text(json.dumps(picks))


if __name__ == "__main__":
    main()
