"""Calls to the CUDA driver, with their errors raised."""

from collections.abc import Callable
from typing import Any

import cupy
from cuda.bindings import driver as cu

from bench.compiler.build import Binary
from bench.devices.interface import NDArray
from bench.errors import PointError
from bench.records import Geometry

# A kernel must ask for dynamic shared memory beyond this, its static share included.
DEFAULT_SHARED_BYTES = 48 * 1024


def check(returned: tuple[Any, ...]) -> Any:
    """The value that a driver call returned after its status."""
    status, *values = returned
    if status == cu.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise MemoryError
    if status:
        description = cu.cuGetErrorString(status)[1].decode()
        trap = " (a trap, or a failed assert)" if status == cu.CUresult.CUDA_ERROR_LAUNCH_FAILED else ""
        raise PointError("crashed", f"{status.name}: {description}{trap}")
    return values[0] if len(values) == 1 else values


class CudaKernel:
    def __init__(self, binary: Binary, stream: Any) -> None:
        assert binary.signature.symbol and binary.resources
        self._module = check(cu.cuModuleLoadData(binary.image.read_bytes()))
        self._function = check(cu.cuModuleGetFunction(self._module, binary.signature.symbol.encode()))
        self._stream = stream
        self._shared_allowed = DEFAULT_SHARED_BYTES - binary.resources.static_shared_bytes

    def unload(self) -> None:
        check(cu.cuModuleUnload(self._module))

    def variable(self, name: str) -> NDArray:
        address, nbytes = check(cu.cuModuleGetGlobal(self._module, name.encode()))
        memory = cupy.cuda.UnownedMemory(int(address), nbytes, self)
        return cupy.ndarray((nbytes,), cupy.uint8, cupy.cuda.MemoryPointer(memory, 0))

    def _allow(self, shared_bytes: int) -> None:
        if shared_bytes > self._shared_allowed:
            attribute = cu.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            check(cu.cuFuncSetAttribute(self._function, attribute, shared_bytes))
            self._shared_allowed = shared_bytes

    def blocks_per_sm(self, threads: int, shared_bytes: int) -> int:
        self._allow(shared_bytes)
        return int(check(cu.cuOccupancyMaxActiveBlocksPerMultiprocessor(self._function, threads, shared_bytes)))

    def fullest_block(self, shared_bytes: int) -> int:
        self._allow(shared_bytes)
        return int(check(cu.cuOccupancyMaxPotentialBlockSize(self._function, 0, shared_bytes, 0))[1])

    def launcher(self, geometry: Geometry) -> Callable[[int], None]:
        self._allow(geometry.dynamic_shared_bytes)
        fixed = (self._function, *geometry.grid, *geometry.block, geometry.dynamic_shared_bytes, self._stream)

        def launch(arguments: int) -> None:
            if (returned := cu.cuLaunchKernel(*fixed, arguments, 0))[0]:
                check(returned)

        return launch
