"""Triton's `do_bench`, on our timer."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from bench.errors import BenchError
from bench.model.point import Timing
from bench.workflows.time_call import measure

RETURN_MODES: dict[str, Callable[[list[float]], Any]] = {
    "min": min,
    "max": max,
    "mean": statistics.fmean,
    "median": statistics.median,
    "all": list,
}
# The first batch is as precise as the method is true. Only a very unsteady call gets more.
TIMING = Timing(precision=0.25)


def do_bench(
    fn: Callable[[], object], grad_to_none: Iterable[Any] | None, quantiles: Sequence[float] | None, return_mode: str
) -> Any:
    if return_mode not in RETURN_MODES:
        raise BenchError(f"do_bench: return_mode is one of {', '.join(RETURN_MODES)}, not '{return_mode}'.")
    if quantiles is not None and not all(0 <= quantile <= 1 for quantile in quantiles):
        raise BenchError(f"do_bench: quantiles are from 0 to 1, not {list(quantiles)}.")
    gradients = [(tensor, tensor.grad) for tensor in (() if grad_to_none is None else grad_to_none)]

    def call() -> None:
        for tensor, _ in gradients:
            tensor.grad = None
        fn()

    def restore() -> None:
        for tensor, gradient in gradients:
            tensor.grad = gradient

    times_ms = [sample_us / 1e3 for sample_us in measure(call, (), {}, TIMING, restore)[0].samples_us]
    if quantiles is None:
        return RETURN_MODES[return_mode](times_ms)
    found = np.quantile(times_ms, list(quantiles)).tolist()
    return found[0] if len(found) == 1 else found
