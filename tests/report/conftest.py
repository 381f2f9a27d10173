import itertools
from dataclasses import replace

import pytest

from bench.analysis.table import Analysis


@pytest.fixture
def analysis(recorded):
    """A recorded run; or the gemm run cut to `three` points, or its points repeated under new labels to `many`."""

    def analysis(name):
        if name not in ("three", "many", "unknown card"):
            return Analysis(recorded(name))
        run = recorded("gemm")
        if name == "three":
            return Analysis(replace(run, results=run.results[:3]))
        if name == "unknown card":
            gpu = replace(run.gpu, peak_gb_per_s=None, peak_tflop_per_s={})
            return Analysis(replace(run, segments=(replace(run.segments[0], gpu=gpu),)))
        labels = itertools.product(range(20), range(1, 51), range(1, 11))
        results = [
            replace(result, kernel=f"_a_rather_long_kernel_name_{kernel}", params={"size": 64 * size, "block": block})
            for (kernel, size, block), result in zip(labels, itertools.cycle(run.results))
        ]
        return Analysis(replace(run, results=tuple(results)))

    return analysis
