"""Which device to open."""

import ctypes
from dataclasses import dataclass

from bench.compiler import toolkit
from bench.devices.interface import Device
from bench.errors import BenchError
from bench.records import Gpu

DRY_RUN = "`bench check SUITE` compiles and verifies a suite without one."


@dataclass(frozen=True)
class Target:
    """A GPU's index, or with `emulated` the card that the emulator stands in for."""

    index: int = 0
    emulated: Gpu | None = None


def driver_installed() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def count_gpus() -> int:
    """Those that CUDA_VISIBLE_DEVICES leaves visible. Counting creates no context."""
    if not driver_installed():
        return 0
    driver = toolkit.cuda_module("cuda.bindings.driver")
    return 0 if driver.cuInit(0)[0] else int(driver.cuDeviceGetCount()[1])


def open_device(target: Target) -> Device:
    """Imports only the device that is asked for."""
    if target.emulated:
        from bench.devices.emulator.device import Emulator

        return Emulator(target.emulated)
    if not driver_installed():
        raise BenchError(f"No usable GPU: the NVIDIA driver is not installed. {DRY_RUN}")
    cupy, *_ = map(toolkit.cuda_module, ("cupy", "pynvml", "cuda.bindings.driver"))
    from bench.devices.cuda.device import CudaDevice

    try:
        return CudaDevice(target.index)
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise BenchError(f"No usable GPU: {error}. {DRY_RUN}") from None
