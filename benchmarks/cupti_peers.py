"""The peers that time with CUPTI: each one's own function where it is installed, and otherwise its method.

The methods are those of FlashInfer 0.7 and Triton 3.9, with their default times. Each gives a median in µs.
"""

import importlib.util
import statistics
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import cupy
import cupyx.profiler

Launch = Callable[..., object]
WARMUP_MS, REPEAT_MS, GRAPH_MS, REPLAYS = 25, 100, 20, 10
TRITON_FLUSH_BYTES = 256 * 2**20


def on_torchs_stream(launch: Launch) -> object:
    import torch

    return launch(stream=cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream))


@cache
def own_function(name: str) -> Any:
    """None where it is not installed."""
    package = "flashinfer" if name == "bench_gpu_time_with_cupti" else "triton"
    return (
        getattr(importlib.import_module(f"{package}.testing"), name, None)
        if importlib.util.find_spec(package)
        else None
    )


def _repeated(action: Callable[[], object], count: int) -> None:
    for _ in range(count):
        action()


def _fitting(total_ms: float, action: Callable[[], object]) -> int:
    """How many calls fill that time, going by five."""
    five_s = cupyx.profiler.benchmark(partial(_repeated, action, 5), n_repeat=1, n_warmup=0, name="five").gpu_times
    return max(1, int(total_ms / (1e3 * five_s.item() / 5)))


def _median_us(action: Callable[[], object]) -> float:
    """Of the kernel that ran last, which is not the one that flushes."""
    from cupti_trace import traced

    kernels = traced(action)
    return statistics.median(each.time_us for each in kernels if each.name == kernels[-1].name)


def flashinfer_us(launch: Launch) -> float:
    """It reads twice L2 before each launch, and lets the card fall idle on both sides of that launch."""
    if own := own_function("bench_gpu_time_with_cupti"):
        return 1e3 * float(statistics.median(own(launch)))
    card = cupy.cuda.Device()
    scratch = cupy.empty(2 * card.attributes["L2CacheSize"] // 8, "int64")

    def flushed(wait: Callable[[], object] = lambda: None) -> None:
        scratch.sum()
        wait()
        launch()
        wait()

    count = _fitting(REPEAT_MS, flushed)
    _repeated(flushed, count * WARMUP_MS // REPEAT_MS)
    return _median_us(partial(_repeated, partial(flushed, card.synchronize), count))


def _after_writing(launch: Launch) -> Callable[[], object]:
    scratch = cupy.empty(TRITON_FLUSH_BYTES // 16, "complex128")  # A fill then stores 16 bytes a thread.
    return lambda: (scratch.fill(1), launch())


def proton_us(launch: Launch) -> float:
    """It overwrites 256 MiB before each launch."""
    if own := own_function("do_bench_proton"):
        return 1e3 * float(own(launch, return_mode="median"))
    count = _fitting(REPEAT_MS, flushed := _after_writing(launch))
    _repeated(launch, count * WARMUP_MS // REPEAT_MS)
    return _median_us(partial(_repeated, flushed, count))


def proton_graph_us(launch: Launch) -> float:
    """The same in a graph, whose length follows from the launch's time without the flush."""
    if own := own_function("do_bench_cudagraph_proton"):
        return 1e3 * float(own(partial(on_torchs_stream, launch), return_mode="median"))
    count, flushed = _fitting(GRAPH_MS, launch), _after_writing(launch)
    flushed()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        _repeated(flushed, count)
        graph = stream.end_capture()
        return _median_us(partial(_repeated, graph.launch, REPLAYS))


PEERS = {
    "bench_gpu_time_with_cupti": flashinfer_us,
    "do_bench_proton": proton_us,
    "do_bench_cudagraph_proton": proton_graph_us,
}
