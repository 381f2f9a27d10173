"""Arrays to and from PyTorch and Numba, without a copy. Neither is imported until a user's code asks for it."""

import importlib
import sys
from typing import Any

import numpy as np

from bench.devices.interface import NDArray

# A kernel that needs one of these is skipped where it is not installed.
OPTIONAL = ("torch", "triton", "numba")


def bfloat16() -> Any:
    """NumPy's missing type. Its package can take longer to load than all the rest of a command."""
    return importlib.import_module("ml_dtypes").bfloat16


def framework_of(value: object) -> str | None:
    """None for what is not an array on a GPU."""
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        return "torch" if value.is_cuda else None
    if not hasattr(type(value), "__cuda_array_interface__"):
        return None
    return "numba" if type(value).__module__.startswith("numba") else "cupy"


def is_plain_tensor(tensor: Any) -> bool:
    """Whether its shape, strides and dtype say all about a PyTorch tensor's values."""
    torch = sys.modules["torch"]
    special = tensor.is_nested or tensor.is_quantized or tensor.is_conj() or tensor.is_neg()
    return type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided and not special


def start_afresh(framework: str) -> None:
    """Make torch.compile forget earlier points: it turns dynamic after one shape, and gives up after eight."""
    if framework == "torch":
        importlib.import_module("torch")
    if "torch._dynamo" in sys.modules:
        sys.modules["torch"].compiler.reset()


def dtype_in(framework: str, dtype: np.dtype[Any]) -> Any:
    return getattr(importlib.import_module("torch"), dtype.name) if framework == "torch" else dtype


def dtype_name(value: Any) -> str:
    return str(getattr(value, "dtype", "")).removeprefix("torch.")


def hand_over(framework: str, values: NDArray, dtype: str = "") -> Any:
    """One of our arrays as the framework's own. Bytes that are the codes of a `dtype` become that, where it exists."""
    if framework == "torch":
        torch = importlib.import_module("torch")
        if dtype.startswith("float8"):
            return torch.from_dlpack(values).view(getattr(torch, dtype))
        # Not every version of DLPack's producers knows bfloat16.
        if values.dtype.name == "bfloat16":
            return torch.from_dlpack(values.view(np.int16)).view(torch.bfloat16)
        return torch.from_dlpack(values)
    if framework == "numba" and not isinstance(values, np.ndarray):
        # Numba would otherwise wait for the array's stream at each launch.
        interface = values.__cuda_array_interface__ | {"stream": None}
        return importlib.import_module("numba.cuda").from_cuda_array_interface(interface, owner=values, sync=False)
    return values


def take_back(xp: Any, value: Any) -> NDArray:
    """Whatever a function was given or returned, as one of our arrays. Narrow floats come as bytes."""
    name = dtype_name(value)
    codes = name.startswith(("float8", "float4", "int4", "uint4"))
    if not (torch := sys.modules.get("torch")) or not isinstance(value, torch.Tensor):
        return xp.asarray(value.view(np.uint8) if codes else value)
    plain = value.detach().resolve_conj().resolve_neg()
    plain = plain.view(torch.uint8) if codes else plain.view(torch.int16) if name == "bfloat16" else plain
    values = xp.from_dlpack(plain) if plain.is_cuda else xp.asarray(plain.numpy())
    return values.view(bfloat16()) if name == "bfloat16" else values


def stream(framework: str, handle: int) -> Any:
    """Numba takes a stream of its own kind at each launch. Everything else takes the handle."""
    return importlib.import_module("numba.cuda").external_stream(handle) if framework == "numba" else handle
