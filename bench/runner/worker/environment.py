"""The environment variables of a worker, and how few of them NVIDIA's tools get to see.

The tools copy the environment into their reports, and it may hold a secret.
"""

import os
import re
from collections.abc import Mapping
from typing import Any

from bench.children import python_path
from bench.devices.choice import Target

# Blocking launches would put the host inside every sample. The others would change what fp32 and TF32 mean.
IGNORED = ("CUDA_LAUNCH_BLOCKING", "CUPY_TF32", "NVIDIA_TF32_OVERRIDE", "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE")
# What it takes to start Python, and the settings of the libraries that decide a kernel's speed.
SHOWN_TO_TOOLS = re.compile(
    r"PATH|HOME|TMPDIR|LANG|LC_ALL|LC_CTYPE|CONDA_PREFIX|XDG_CACHE_HOME|BENCH_CACHE|LD_(LIBRARY_PATH|PRELOAD)"
    r"|(?!.*(KEY|TOKEN|SECRET|PASS|AUTH|CRED|URL))(PYTHON|(CUDA|CUPY|CUBLAS(LT)?|CUDNN|(PY)?TORCH|TRITON|OMP|MKL)_)\w+"
)


def worker_environment(target: Target) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in IGNORED}
    # Precompiled headers halve the time of the small kernels that CuPy builds on a first run.
    environment = {"CUPY_NVRTC_USE_PCH": "1"} | inherited | python_path()
    if target.emulated:
        environment["CUDA_VISIBLE_DEVICES"] = ""  # A callable must not hand the emulator's arrays to a real GPU.
    return environment


def shown_to_tools(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if SHOWN_TO_TOOLS.fullmatch(name)}


def restore_for_python(environment: Mapping[str, str]) -> None:
    """Let os.environ give, by name, the variables that a tool was not shown.

    They are not listed, so no copy of it holds them: nsys also reads the environment of each child process.
    """
    if not (hidden := {name: value for name, value in environment.items() if name not in os.environ}):
        return

    class WithHidden(type(os.environ)):  # type: ignore[misc]
        def __getitem__(self, name: str) -> Any:
            try:
                return super().__getitem__(name)
            except KeyError:
                return hidden[name]

        def __delitem__(self, name: str) -> None:
            was_hidden = hidden.pop(name, None) is not None
            if name in self or not was_hidden:
                super().__delitem__(name)

    os.environ.__class__ = WithHidden
