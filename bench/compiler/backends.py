"""The two compilers, behind one signature."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.compiler import toolkit

COMPILE_LIMIT_S = 900


@dataclass(frozen=True)
class Output:
    """An empty `image` means failure."""

    log: str
    image: bytes = b""
    ptx: str = ""


def nvrtc(text: bytes, name: str, arch: str, options: Sequence[str]) -> Output:
    api = toolkit.cuda_module("cuda.bindings.nvrtc")
    _, program = api.nvrtcCreateProgram(text, os.fsencode(name), 0, [], [])

    def fetch(size_of: Any, get: Any) -> bytes:
        buffer = bytes(size_of(program)[1])
        get(program, buffer)
        return buffer

    # On a hit in NVRTC's own cache the assembler does not run, and its figures would be missing from the log.
    own = [f"-arch={arch}", "--ptxas-options=-v", "--no-cache", *(f"-I{path}" for path in toolkit.include_folders())]
    flags = [os.fsencode(flag) for flag in (*options, *own)]
    try:
        (status,) = api.nvrtcCompileProgram(program, len(flags), flags)
        log = fetch(api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog).decode(errors="replace").rstrip("\0")
        if status:
            return Output(log)
        ptx = fetch(api.nvrtcGetPTXSize, api.nvrtcGetPTX).decode(errors="replace").rstrip("\0")
        return Output(log, fetch(api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN), ptx)
    finally:
        api.nvrtcDestroyProgram(program)


def nvcc(text: bytes, name: str, arch: str, options: Sequence[str], host: bool = False) -> Output:
    """A cubin; or with `host`, a shared library with the host code and its own CUDA runtime."""
    if not (executable := toolkit.program("nvcc")):
        return Output(f"error: nvcc was not found. {toolkit.INSTALL}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "unit.cu").write_bytes(text)
        # nvcc hands its options to a shell, so users' paths and macros reach it only as links and as source text.
        flags = []
        for index, option in enumerate(options):
            if option.startswith("-I"):
                (folder / f"include{index}").symlink_to(option[2:])
                flags.append(f"-Iinclude{index}")
            else:
                flags.append(option)
        target = f"-gencode=arch={arch.replace('sm', 'compute')},code={arch}"
        command = [
            executable,
            *(_library_flags() if host else ["-cubin"]),
            target,
            "-Xptxas=-v",
            "--keep",
            *flags,
            "unit.cu",
            "-o",
            "out",
        ]
        try:
            done = subprocess.run(
                command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=COMPILE_LIMIT_S
            )
        except subprocess.TimeoutExpired:
            return Output(f"error: nvcc did not finish {name} within {COMPILE_LIMIT_S} s")
        log = re.sub(r"\binclude\d+/", "", done.stdout + done.stderr)
        if done.returncode:
            return Output(log)
        return Output(log, (folder / "out").read_bytes(), (folder / "unit.ptx").read_text(errors="replace"))


def _library_flags() -> list[str]:
    # nvcc looks in lib64, and NVIDIA's wheels call it lib.
    folders = [f"-L{folder.parent / 'lib'}" for folder in toolkit.include_folders()[:1]]
    return ["-shared", "-Xcompiler=-fPIC", "--extended-lambda", "--expt-relaxed-constexpr", *folders]


BACKENDS: dict[str, Callable[[bytes, str, str, Sequence[str]], Output]] = {"nvrtc": nvrtc, "nvcc": nvcc}
