"""Whether this process runs under one of NVIDIA's tools."""

import os

# The variables through which each tool injects itself into a process.
PROFILER_VARIABLES = {
    "ncu": "NV_COMPUTE_PROFILER_PERFWORKS_DIR",
    "nsys": "NSYS_PROFILING_SESSION_ID",
    "compute-sanitizer": "NV_SANITIZER_INJECTION_PORT_BASE",
    "another tool": "CUDA_INJECTION64_PATH",
}


def profiler() -> str | None:
    return next((name for name, variable in PROFILER_VARIABLES.items() if os.environ.get(variable)), None)


def hides_times() -> bool:
    """Whether this process is under a tool that replays or checks kernels, so that a time would mean nothing."""
    return profiler() in ("ncu", "compute-sanitizer")
