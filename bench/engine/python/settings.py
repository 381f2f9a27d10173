"""The process-wide settings that a user's Python file may change, read and written as one snapshot."""

import importlib.util
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib.machinery import ModuleSpec
from operator import attrgetter
from typing import Any

import numpy as np

# The value of each setting, by the module that has it.
Snapshot = dict[str, dict[str, Any]]

# Each precision comes before those that it also sets. A version of PyTorch may lack some.
TORCH_FLAGS = (
    "backends.cudnn.allow_tf32",
    *(f"backends.{part}fp32_precision" for part in ("", "cudnn.", "cudnn.conv.", "cudnn.rnn.", "cuda.matmul.")),
    *(f"backends.mkldnn.{part}fp32_precision" for part in ("matmul.", "conv.", "rnn.")),
    *(f"backends.cudnn.{flag}" for flag in ("enabled", "benchmark", "benchmark_limit", "deterministic")),
    *(f"backends.cuda.matmul.allow_{kind}_reduced_precision_reduction" for kind in ("fp16", "bf16")),
    "backends.cuda.matmul.allow_fp16_accumulation",
)
TORCH_FUNCTIONS = {
    "get_float32_matmul_precision": "set_float32_matmul_precision",
    "get_default_dtype": "set_default_dtype",
    "is_grad_enabled": "set_grad_enabled",
    "is_anomaly_enabled": "set_anomaly_enabled",
    "get_deterministic_debug_mode": "set_deterministic_debug_mode",
    "backends.cuda.preferred_blas_library": "backends.cuda.preferred_blas_library",
    "backends.cuda.preferred_linalg_library": "backends.cuda.preferred_linalg_library",
    "backends.cuda.fp16_bf16_reduction_math_sdp_allowed": "backends.cuda.allow_fp16_bf16_reduction_math_sdp",
    **{
        f"backends.cuda.{kind}_sdp_enabled": f"backends.cuda.enable_{kind}_sdp"
        for kind in ("flash", "mem_efficient", "math", "cudnn")
    },
}


@dataclass(frozen=True)
class Setting:
    read: Callable[[], Any]
    write: Callable[[Any], object]


def _torch_settings(torch: Any) -> dict[str, Setting]:
    def call(name: str, *arguments: Any) -> Any:
        return attrgetter(name)(torch)(*arguments)

    def assign(path: str, value: Any) -> None:
        owner, _, name = path.rpartition(".")
        setattr(attrgetter(owner)(torch), name, value)

    def choose_device(device: Any) -> None:
        # Naming even the CPU would slow every call.
        torch.set_default_device(None if device.type == "cpu" else device)

    found = {read: Setting(partial(call, read), partial(call, write)) for read, write in TORCH_FUNCTIONS.items()}
    found |= {path: Setting(partial(attrgetter(path), torch), partial(assign, path)) for path in TORCH_FLAGS}
    for read, write in (("is_autocast_enabled", "set_autocast_enabled"), ("get_autocast_dtype", "set_autocast_dtype")):
        found[read] = Setting(partial(call, read, "cuda"), partial(call, write, "cuda"))
    return found | {"device": Setting(partial(call, "get_default_device"), choose_device)}


def _config_settings(config: Any) -> dict[str, Setting]:
    """Of torch.compile. Its lists and sets are registries that its own modules fill."""
    return {
        name: Setting(partial(getattr, config, name), partial(setattr, config, name))
        for name, value in config.get_config_copy().items()
        if isinstance(value, int | float | str | None)
    }


def _cupy_settings(cupy: Any) -> dict[str, Setting]:
    core = cupy._core
    return {
        "allocator": Setting(cupy.cuda.get_allocator, cupy.cuda.set_allocator),
        "compute type": Setting(partial(core.get_compute_type, "f"), partial(core.set_compute_type, "f")),
    }


def _process_settings(_: Any) -> dict[str, Setting]:
    def set_environment(wanted: dict[str, str]) -> None:
        for name in os.environ.keys() - wanted.keys():
            del os.environ[name]
        os.environ.update(wanted.items() - os.environ.items())

    return {
        "environment": Setting(os.environ.copy, set_environment),
        "folder": Setting(os.getcwd, os.chdir),
        "floating-point errors": Setting(np.geterr, lambda handling: np.seterr(**handling)),
    }


SETTINGS: dict[str, Callable[[Any], dict[str, Setting]]] = {
    "os": _process_settings,
    "cupy": _cupy_settings,
    "torch": _torch_settings,
    "torch._dynamo.config": _config_settings,
    "torch._inductor.config": _config_settings,
}


# Defaults that the first file to import a module could otherwise decide for all, through the environment.
FROM_THE_ENVIRONMENT: Snapshot = {"torch": {"get_float32_matmul_precision": "highest"}}


def _read(settings: Mapping[str, Setting]) -> dict[str, Any]:
    values = {}
    with warnings.catch_warnings(action="ignore"):
        for name, setting in settings.items():
            # PyTorch refuses to read a precision the old way once it has been set the new way.
            with suppress(AttributeError, RuntimeError):
                values[name] = setting.read()
    return values


class Settings:
    """An import hook notes each module's defaults as soon as it has loaded, before a user's file can change them."""

    def __init__(self) -> None:
        self._settings: dict[str, dict[str, Setting]] = {}
        self._defaults: Snapshot = {}
        self._awaited = SETTINGS.keys() - sys.modules.keys()
        for name in SETTINGS.keys() - self._awaited:
            self._adopt(name)
        sys.meta_path.insert(0, self)

    def _adopt(self, name: str) -> None:
        if module := sys.modules[name]:
            self._settings[name] = SETTINGS[name](module)
            self._defaults[name] = _read(self._settings[name]) | FROM_THE_ENVIRONMENT.get(name, {})

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in self._awaited:
            return None
        self._awaited.remove(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._awaited.add(name)
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_adopt(module: Any) -> None:
                load(module)
                self._adopt(name)

            spec.loader.exec_module = load_and_adopt  # type: ignore[method-assign]
        return spec

    def read(self) -> Snapshot:
        return {name: _read(settings) for name, settings in self._settings.items()}

    def write(self, snapshot: Snapshot) -> None:
        """What the snapshot lacks goes back to its default."""
        with warnings.catch_warnings(action="ignore"):
            for module, settings in self._settings.items():
                for name, value in (self._defaults[module] | snapshot.get(module, {})).items():
                    with suppress(RuntimeError, FileNotFoundError):
                        if settings[name].read() == value:
                            continue
                    settings[name].write(value)

    @contextmanager
    def without_cudnn_tf32(self) -> Iterator[None]:
        before = self.read()
        sys.modules["torch"].backends.cudnn.allow_tf32 = False
        try:
            yield
        finally:
            self.write(before)
