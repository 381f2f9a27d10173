"""A variant as a host library: preprocessed, relieved of what only nvcc can parse, and linked with the scheduler."""

import os
import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path

from bench.compiler import toolkit
from bench.compiler.binary import Binary
from bench.compiler.build import translation_unit
from bench.compiler.cache import cached, digest
from bench.compiler.header_cache import cached_build
from bench.compiler.headers import in_preprocessed, include_folders
from bench.compiler.sources import Sources
from bench.devices.interface import CannotEmulateError
from bench.model.records import Gpu
from bench.model.work import Variant

HERE = Path(__file__).parent
FLAGS = ("-O1", "-w", "-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections", "-fno-stack-protector")
# A GPU knows nothing of strict aliasing, wraps on overflow, and faults on a misaligned access.
KERNEL_FLAGS = ("-fno-strict-aliasing", "-fwrapv", "-fpermissive", "-fsanitize=alignment,null,bounds")
# Dropping what the kernel does not reach drops `main`, and its calls to a CUDA runtime that is not there.
LINK_FLAGS = ("-shared", "-Wl,--gc-sections", "-Wl,-z,defs")

_STRING = r'"(?:\\.|[^"\\\n])*"'
_NVCC_ONLY = re.compile(
    rf"""{_STRING}|'(?:\\.|[^'\\\n])'
    |(?P<launch><<<[^;]*?>>>)
    |\b(?:extern(?P<qualifiers>[^;{{}}=]*?)\bthread_local|thread_local\s+extern)\b(?P<type>[^;=]*?)(?P<name>\w+)\s*\[\s*\](?P<rest>[^;]*);
    |\b(?:asm|__asm__(?=\s*(?:volatile|__volatile__)))\b[\s\w]*\((?P<asm>(?:{_STRING}|[^";])*)\)\s*;""",
    re.VERBOSE,
)


def _for_the_host(match: re.Match[str]) -> str:
    lines = "\n" * match[0].count("\n")
    if match["launch"]:
        return lines
    if match["name"]:
        declared = f"{match['qualifiers'] or ''}{match['type']} (*{match['name']}){match['rest']}"
        return f"static {declared} = bench_emulator::DynamicShared();"
    if match["asm"]:
        empty = re.match(r'\s*""\s*(:|$)', match["asm"])
        return (
            f";{lines}" if empty else f'bench_emulator::fail(bench_emulator::unsupported, {{}}, "inline PTX");{lines}'
        )
    return match[0]


def _host_compiler() -> str:
    names = [os.environ["CXX"]] if os.environ.get("CXX") else ["g++", "c++", "clang++"]
    if not (found := next(filter(None, map(shutil.which, names)), None)):
        raise CannotEmulateError(f"no host C++ compiler ({names[0]} was not found); install g++, or set CXX")
    return found


def _run(arguments: list[str | Path], folder: Path) -> None:
    done = subprocess.run([_host_compiler(), *arguments], cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        lines = done.stderr.splitlines() or ["no message"]
        first = next((line for line in lines if re.search("error|undefined reference", line)), lines[0])
        if "cccl" in first:
            raise CannotEmulateError("it includes CUB, Thrust or libcu++")
        if re.search(r"__cluster\w+|this_cluster|cluster_group", first):
            raise CannotEmulateError("its blocks work together as a cluster")
        raise CannotEmulateError(f"the host compiler cannot build it: {re.sub(r'^.*/(?=[^/:]+:)', '', first)}")


@cache
def _own_digest() -> str:
    return digest(
        [path.read_bytes() for path in sorted([Path(__file__), *HERE.glob("*.cpp"), *HERE.glob("include/**/*.h")])]
    )


def _entries(variant: Variant) -> str:
    """Source by which the scheduler reaches each kernel and each variable in `symbols`."""
    members = list(enumerate(variant.members))
    calls = (f"if (entry == {index}) call(&::{member.entry}, values);" for index, member in members)
    variables = (
        f"if (entry == {index} && symbol == {symbol}) {{ *size = sizeof({name}); return &{name}; }}"
        for index, member in members
        for symbol, name in enumerate(member.symbols)
    )
    return (
        f"void bench_emulator::enter(int entry, void** values) {{ {' '.join(calls)} }}\n"
        "BENCH_EXPORT void* bench_variable(int entry, int symbol, size_t* size) "
        f"{{ {' '.join(variables)} return 0; }}\n"
    )


def _library(variant: Variant, gpu: Gpu, sources: Sources) -> Path:
    tools = _own_digest(), toolkit.version_of(_host_compiler()), toolkit.include_folders()
    headers = [f"-I{HERE / 'include'}", *(f"-isystem{folder}" for folder in toolkit.include_folders())]
    options = " ".join(variant.options)
    standard = [f"-std=gnu++{max(['17', *re.findall(r'-std=c..(2.)', options)])}"]
    # As #defines they follow our headers, which a macro such as T would break.
    macros = [(name, value or "1") for name, value in re.findall(r"(?:^| )-D ?(\w+)(?:=(\S*))?", options)]
    source = translation_unit(replace(variant, defines=(*macros, *variant.defines)), sources)
    prelude = '#define BENCH_ARCH {}{}0\n#include "device_language.h"\n'.format(*gpu.compute_capability)
    text = prelude.encode() + source + _entries(variant).encode()
    folders = [f"-I{folder}" for folder in include_folders(variant)]

    def build_scheduler(folder: Path) -> None:
        _run([*FLAGS, "-O2", "-std=gnu++17", *headers, "-c", HERE / "fibres.cpp", "-o", "fibres.o"], folder)

    def build(folder: Path) -> list[Path]:
        (folder / "unit.cpp").write_bytes(text)
        _run([*FLAGS, *standard, *headers, *folders, "-E", "unit.cpp", "-o", "unit.ii"], folder)
        expanded = (folder / "unit.ii").read_bytes()
        (folder / "unit.ii").write_text(_NVCC_ONLY.sub(_for_the_host, expanded.decode("latin-1")), "latin-1")
        _run([*FLAGS, *standard, *KERNEL_FLAGS, "-c", "unit.ii", "-o", "unit.o"], folder)
        scheduler = cached("emulator", digest(tools), build_scheduler) / "fibres.o"
        _run([*LINK_FLAGS, "unit.o", scheduler, "-o", "kernel.so"], folder)
        for step in folder.glob("unit.*"):
            step.unlink()
        return in_preprocessed(expanded)

    command = digest(text, standard, folders, tools)
    return cached_build("emulator", command, variant, sources, build)[0] / "kernel.so"


def with_host_library(binary: Binary, variant: Variant, gpu: Gpu, sources: Sources) -> Binary:
    if binary.hosted:
        return replace(binary, unemulable="a launcher calls the CUDA runtime, which needs a GPU")
    if binary.uses_torch:
        return replace(binary, unemulable="it includes PyTorch's headers")
    try:
        return replace(binary, library=_library(variant, gpu, sources))
    except CannotEmulateError as error:
        return replace(binary, unemulable=str(error))
