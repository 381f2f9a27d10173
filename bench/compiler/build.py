"""A variant compiled for one architecture, through the cache."""

import codecs
import json
import re
from dataclasses import dataclass
from pathlib import Path

from bench.compiler import signature, toolkit
from bench.compiler.backends import BACKENDS
from bench.compiler.cache import cached, digest
from bench.compiler.resources import read_resources
from bench.compiler.signature import Parameter
from bench.compiler.sources import Sources, include_folders
from bench.errors import PointError, suggest
from bench.records import Resources
from bench.suite.plan import Variant

SHOWN_ERRORS = 3
# Errors that say only that this card is too small or too old for the kernel.
_BEYOND_THE_CARD = re.compile(
    r"uses too much shared data|requires \.target sm_|not supported on \.target|Unsupported gpu architecture"
)


@dataclass(frozen=True)
class Binary:
    """`library` is the emulator's build of the same variant; `unemulable` says why there is none."""

    entry: str
    symbol: str
    cubin: Path
    ptx: Path
    parameters: tuple[Parameter, ...]
    resources: Resources
    library: Path | None = None
    unemulable: str | None = None


def translation_unit(variant: Variant, sources: Sources) -> bytes:
    """The user's file, unedited, after its macros. Messages and line tables name the file itself."""
    defines = "".join(f"#define {name} {value}\n" for name, value in variant.defines)
    line = f"#line 1 {json.dumps(str(variant.source), ensure_ascii=False)}\n"
    return (defines + line).encode() + sources.read(variant.source).removeprefix(codecs.BOM_UTF8) + b"\n"


def compile_variant(variant: Variant, arch: str, sources: Sources) -> Binary:
    if variant.arch and variant.arch != f"{arch}a":
        raise PointError("skipped", f"needs {variant.arch}, and the card is {arch}")
    arch = variant.arch or arch
    text = translation_unit(variant, sources) + signature.probe(variant.entry).encode()
    options = [*(f"-I{folder}" for folder in include_folders(variant)), "-lineinfo", *variant.options]
    names = list(BACKENDS) if variant.compiler == "auto" else [variant.compiler]

    def build(folder: Path) -> None:
        logs = []
        for name in names:
            output = BACKENDS[name](text, variant.source.name, arch, options)
            if output.cubin:
                (folder / "kernel.cubin").write_bytes(output.cubin)
                (folder / "kernel.ptx").write_text(output.ptx)
                (folder / "log").write_text(f"{name}\n{output.log}")
                return
            logs.append(output.log)
            if _BEYOND_THE_CARD.search(output.log):
                break
        raise _failure(variant, logs, sources)

    nvcc = toolkit.program("nvcc")
    tools = toolkit.nvrtc_version(), toolkit.include_folders(), nvcc and toolkit.version_of(nvcc)
    folder = cached("kernels", digest(text, sources.variant_digest(variant), options, arch, tools), build)
    compiler, _, log = (folder / "log").read_text().partition("\n")
    ptx = (folder / "kernel.ptx").read_text()
    if not (found := signature.read_signature(ptx)):
        raise PointError("compile_error", f"'{variant.entry}' in {variant.source.name} is not a __global__ function.")
    symbol, parameters = found
    resources = read_resources(compiler, symbol, log, ptx)
    return Binary(variant.entry, symbol, folder / "kernel.cubin", folder / "kernel.ptx", parameters, resources)


def _errors(log: str) -> list[str]:
    lines = [line.strip() for line in log.splitlines() if re.search(r"\b(error|fatal)\b.*:", line)] or [log.strip()]
    return [re.sub(r"^(?:.*/)?([^/]+?)(?:\((\d+)\)|:(\d+):\d+): ", r"\1, line \2\3: ", line) for line in lines]


def _failure(variant: Variant, logs: list[str], sources: Sources) -> PointError:
    errors = _errors(logs[-1])
    if _BEYOND_THE_CARD.search(logs[-1]):
        return PointError("skipped", next(error for error in errors if _BEYOND_THE_CARD.search(error)))
    if errors[0].startswith(f"{signature.ENTRY_FILE}, "):
        source = re.sub(r"__\w+__\s*\([^)]*\)", "", sources.read(variant.source).decode(errors="replace"))
        kernels = re.findall(r"__global__\b[\w\s]*?(\w+)\s*\(", source)
        name = variant.entry.partition("<")[0]
        hint = "Give a template its arguments in `entry`." if name in kernels else suggest(name, kernels)
        cause = errors[0].partition("error: ")[2]
        return PointError("compile_error", f"no kernel '{variant.entry}' in {variant.source.name}: {cause}. {hint}")
    if len(logs) > 1 and not any(", line " in error for error in errors):
        # nvcc could not start, so NVRTC's complaint is the only one about the code.
        errors = [*_errors(logs[0])[: SHOWN_ERRORS - 1], *errors]
    return PointError("compile_error", "\n".join(errors[:SHOWN_ERRORS]))
