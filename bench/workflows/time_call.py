"""Timing one Python callable in this process, with the engine that times suites."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from bench.analysis.numbers import amount
from bench.analysis.roofs import Roofs, impossible_floor
from bench.compiler import toolkit
from bench.devices import frameworks
from bench.devices.choice import Target, driver_installed
from bench.devices.interface import Device, NDArray
from bench.engine.jobs import BoundJob, Job, rotating
from bench.engine.memory import Buffer, Buffers
from bench.errors import BenchError
from bench.model.array import Array
from bench.model.dtypes import BY_NAME, Dtype
from bench.model.interval import rerun_interval
from bench.model.point import CACHES, Point, Timing
from bench.model.records import Gpu, Measurement, Result
from bench.model.status import PointError
from bench.model.text import Text
from bench.runner.in_process import InProcess

# Every CUDA allocation starts at a multiple of this.
CUDA_ALIGNMENT = 256


@dataclass(frozen=True, kw_only=True, repr=False)
class Timed(Measurement):
    """What `bench.time` found. The rates are None unless work was declared that the card can do in that time."""

    cache: str
    time_low_us: float | None
    time_high_us: float | None
    gb_per_s: float | None
    tflop_per_s: float | None

    def __repr__(self) -> str:
        low, high = self.time_low_us, self.time_high_us
        figures = [f"{amount(self.time_us or 0)} µs" + (f" ({amount(low)} to {amount(high)})" if low and high else "")]
        figures += [
            f"{amount(rate)} {unit}" for rate, unit in ((self.gb_per_s, "GB/s"), (self.tflop_per_s, "TFLOP/s")) if rate
        ]
        how = f"{self.cache} L2, timed as '{self.method}' at {self.sm_clock_mhz} MHz"
        return f"{', '.join(figures)}; {how}; {amount(self.host_us or 0)} µs on the host"


class FunctionJob(Job):
    """Calls with copies in the place of each array argument, laid out as the original is."""

    def __init__(self, device: Device, function: Callable[..., object], args: Sequence[Any]) -> None:
        super().__init__(device)
        self._function = function
        self._args = args
        self.originals = {
            str(index): self._described(str(index), frameworks.take_back(device.xp, arg))
            for index, arg in enumerate(args)
            if frameworks.framework_of(arg) and 0 not in arg.shape
        }

    def _described(self, name: str, view: NDArray) -> Buffer:
        """The caller's own memory, from the aligned address before the view's first element to its last."""
        if min(view.strides, default=0) < 0:
            raise BenchError(f"bench.time: argument {name} runs backwards in memory. Pass a copy.")
        if any(stride % view.itemsize for stride in view.strides):
            raise BenchError(f"bench.time: argument {name} has strides that are not whole elements. Pass a copy.")
        dtype = BY_NAME.get(view.dtype.name) or Dtype(view.dtype.str, view.dtype.kind, 8 * view.itemsize, "")
        strides = tuple(stride // view.itemsize for stride in view.strides)
        offset = view.data.ptr % CUDA_ALIGNMENT // view.itemsize
        array = Array(Text(name), view.shape, dtype, strides=strides, offset=offset)
        start = view.data - offset * view.itemsize
        return Buffer(array, self._device.xp.ndarray((array.span_bytes,), "uint8", start), 0, 0)

    def _argument(self, name: str, arg: Any, buffers: Buffers, copy: int) -> Any:
        if name not in self.originals:
            return arg
        handed = frameworks.hand_over(frameworks.framework_of(arg) or "", buffers[name].values(copy))
        return handed.requires_grad_() if getattr(arg, "requires_grad", False) else handed

    def bind(self, buffers: Buffers, copies: int) -> BoundJob:
        def arguments(copy: int) -> list[Any]:
            return [self._argument(str(index), arg, buffers, copy) for index, arg in enumerate(self._args)]

        return rotating([partial(self._function, *arguments(copy)) for copy in range(copies)])


@cache
def _executor(index: int) -> InProcess:
    return InProcess(Target(index))


def _impossible(found: Measurement, cache: str, flops: int | None, nbytes: int | None, gpu: Gpu) -> bool:
    """By the datasheet, and on whichever unit is the card's fastest."""
    unit = max(gpu.peak_tflop_per_s, key=gpu.peak_tflop_per_s.__getitem__, default=None)
    result = Result(
        **vars(found), kernel="", params={}, cache=cache, key="", status="ok", flops=flops, bytes=nbytes, unit=unit
    )
    datasheet = Roofs.datasheet(gpu)
    return bool(impossible_floor(result, datasheet, datasheet))


def time_function(
    function: Callable[..., object], args: Sequence[Any], cache: str | None, flops: int | None, nbytes: int | None
) -> Timed:
    executor = _executor(toolkit.cuda_module("cupy").cuda.runtime.getDevice() if driver_installed() else 0)
    device = executor.device
    device.synchronize()  # The arguments may still be in the making on another stream.
    with device.active():
        job = FunctionJob(device, function, args)
        cache = cache or ("cold" if job.originals else "warm")
        if cache not in CACHES or (cache == "cold" and not job.originals):
            raise BenchError("bench.time: cache is 'warm', or 'cold' with the arrays as arguments: time(f, x, y).")
        if not device.timer:
            raise BenchError("bench.time cannot time under ncu or compute-sanitizer. Call the function directly.")
        arrays = tuple(buffer.array for buffer in job.originals.values())
        point = Point("", {}, "", arrays, dict.fromkeys(job.originals), flops=flops, timing=Timing(cache))
        try:
            found = executor.engine.sample_unchecked(point, job, job.originals)
        except PointError as error:
            raise BenchError(f"bench.time: {error.reason}") from None
    assert found.time_us
    low, high = rerun_interval(found, device.gpu.sm_clock_mhz) or (None, None)
    if _impossible(found, cache, flops, nbytes, device.gpu):
        flops = nbytes = None
    return Timed(
        **vars(found),
        cache=cache,
        time_low_us=low,
        time_high_us=high,
        gb_per_s=nbytes and nbytes / found.time_us / 1e3,
        tflop_per_s=flops and flops / found.time_us / 1e6,
    )
