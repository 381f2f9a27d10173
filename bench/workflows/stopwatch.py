"""Timing one Python callable in this process, with the engine that times suites."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from bench import estimate
from bench.analysis.numbers import amount
from bench.analysis.roofs import Roofs, impossible_floor
from bench.compiler import toolkit
from bench.devices import frameworks
from bench.devices.choice import Target, driver_installed, open_device
from bench.devices.interface import Device, NDArray
from bench.engine.jobs import Bound, Job, rotating
from bench.engine.memory import Arenas, Buffer, Buffers, guarded, replicate
from bench.engine.sampling import Sampler
from bench.engine.timing import Stopwatch
from bench.errors import BenchError, PointError
from bench.records import Gpu, Measurement, Result
from bench.suite import dtypes
from bench.suite.plan import Array, Fill, Point, Timing, Tolerance
from bench.suite.schema import CACHES, TimingSpec
from bench.suite.text import Text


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
        self._views = {
            str(index): frameworks.take_back(device.xp, arg)
            for index, arg in enumerate(args)
            if frameworks.framework_of(arg) and 0 not in arg.shape
        }
        self.originals = {name: self._span(name, view) for name, view in self._views.items()}

    def _span(self, name: str, view: NDArray) -> Buffer:
        """The bytes from a view's first element to its last."""
        if min(view.strides, default=0) < 0:
            raise BenchError(f"bench.time: argument {name} runs backwards in memory. Pass a copy.")
        nbytes = view.itemsize + sum(
            (extent - 1) * stride for extent, stride in zip(view.shape, view.strides, strict=True)
        )
        dtype = dtypes.BY_NAME.get(view.dtype.name, dtypes.BY_NAME["uint8"])
        array = Array(Text(name), (nbytes // dtype.size,), dtype, Fill("default"), "device")
        return Buffer(array, self._device.xp.ndarray((nbytes,), "uint8", view.data), 0, 0)

    def _argument(self, name: str, arg: Any, buffers: Buffers, copy: int) -> Any:
        if (view := self._views.get(name)) is None:
            return arg
        values = self._device.xp.ndarray(view.shape, view.dtype, buffers[name].data(copy).data, view.strides)
        handed = frameworks.hand_over(frameworks.framework_of(arg) or "", values)
        return handed.requires_grad_() if getattr(arg, "requires_grad", False) else handed

    def bind(self, buffers: Buffers, copies: int) -> Bound:
        def arguments(copy: int) -> list[Any]:
            return [self._argument(str(index), arg, buffers, copy) for index, arg in enumerate(self._args)]

        return rotating([partial(self._function, *arguments(copy)) for copy in range(copies)])


@cache
def _device(index: int) -> tuple[Device, Sampler]:
    device = open_device(Target(index))
    return device, Sampler(device.gpu.sm_clock_mhz)


def _impossible(found: Measurement, cache: str, flops: int | None, nbytes: int | None, gpu: Gpu) -> bool:
    """By the datasheet, and on whichever unit is the card's fastest."""
    unit = max(gpu.peak_tflop_per_s, key=gpu.peak_tflop_per_s.__getitem__, default=None)
    result = Result(
        **vars(found), kernel="", params={}, cache=cache, key="", status="ok", flops=flops, bytes=nbytes, unit=unit
    )
    return bool(impossible_floor(result, Roofs.datasheet(gpu), Roofs.datasheet(gpu)))


def time_function(
    function: Callable[..., object], args: Sequence[Any], cache: str | None, flops: int | None, nbytes: int | None
) -> Timed:
    index = toolkit.cuda_module("cupy").cuda.runtime.getDevice() if driver_installed() else 0
    device, sampler = _device(index)
    device.synchronize()  # The arguments may still be in the making on another stream.
    with device.active():
        job = FunctionJob(device, function, args)
        cache = cache or ("cold" if job.originals else "warm")
        if cache not in CACHES or (cache == "cold" and not job.originals):
            raise BenchError("bench.time: cache is 'warm', or 'cold' with the arrays as arguments: time(f, x, y).")
        if not device.timer:
            raise BenchError("bench.time cannot time under ncu or compute-sanitizer. Call the function directly.")
        arrays = tuple(buffer.array for buffer in job.originals.values())
        timing = replace(Timing(**vars(TimingSpec.model_construct())), cache=cache)
        point = Point("", {}, "", arrays, dict.fromkeys(job.originals), (), (), Tolerance(), None, flops, 0, timing)
        working = {name: guarded(device, buffer.array, "device") for name, buffer in job.originals.items()}
        try:
            for name, buffer in working.items():
                replicate(device, buffer, job.originals[name].data())
            job.once(working)
            found = Stopwatch(device, device.timer, Arenas(device), point, job, job.originals, working).measure(sampler)
        except PointError as error:
            raise BenchError(f"bench.time: {error.reason}") from None
    assert found.time_us
    further = estimate.clock_share(found.sm_clock_mhz, device.gpu.sm_clock_mhz)
    interval = estimate.rerun_interval(found.time_us, found.samples_us, found.sample_allocations, further)
    low, high = interval or (None, None)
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
