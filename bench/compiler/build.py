"""A variant compiled for one architecture, through the cache."""

import codecs
import json
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bench.compiler import signature, toolkit
from bench.compiler.backends import BACKENDS, nvcc
from bench.compiler.binary import Binary
from bench.compiler.cache import digest
from bench.compiler.declarations import declarations
from bench.compiler.header_cache import cached_build
from bench.compiler.headers import include_folders, users_own
from bench.compiler.resources import read_resources
from bench.compiler.sources import Sources
from bench.errors import suggest
from bench.model.status import PointError
from bench.model.work import Variant

SHOWN_ERRORS = 3
_LAUNCHER = Path(__file__).with_name("launcher.cuh").read_text()
# Errors that say only that this card is too small or too old for the kernel.
_BEYOND_THE_CARD = re.compile(
    r"uses too much shared data|requires \.target sm_|not supported on \.target|Unsupported gpu architecture"
    # Before sm_90, CUDA's headers leave out what clusters need.
    r'|identifier "__cluster\w+" is undefined|has no member "(?:this_cluster|cluster_group)"'
)
_VARIABLE = re.compile(r"^(?:\.\w+ )*\.(?:global|const) (?:\.\S+ |\d+ )*([A-Za-z_][\w$]*)", re.MULTILINE)
_OPERAND = re.compile(r"(?:\[|, )([A-Za-z_][\w$]*)[];+]")


def translation_unit(variant: Variant, sources: Sources) -> bytes:
    """The user's file, unedited, after its macros. Messages and line tables name the file itself."""
    defines = "".join(f"#define {name} {value}\n" for name, value in variant.defines)
    line = f"#line 1 {json.dumps(str(variant.source), ensure_ascii=False)}\n"
    try:
        source = sources.read(variant.source)
    except OSError as error:
        raise PointError("compile_error", f"{variant.source.name} cannot be read: {error.strerror}") from None
    if b"\0" in source[:4]:
        raise PointError("compile_error", f"{variant.source.name} is saved as UTF-16 or UTF-32. Save it as UTF-8.")
    return (defines + line).encode(errors="replace") + source.removeprefix(codecs.BOM_UTF8) + b"\n"


def compile_variant(
    variant: Variant, arch: str, sources: Sources, debug: bool = False, nvrtc_version: str = ""
) -> Binary:
    """A caller that knows NVRTC's version saves this process from loading it."""
    if variant.arch and variant.arch != f"{arch}a":
        raise PointError("skipped", f"needs {variant.arch}, and the card is {arch}")
    arch = variant.arch or arch
    text = translation_unit(variant, sources) + signature.probe(variant).encode()
    options = [*(f"-I{path}" for path in include_folders(variant)), "-G" if debug else "-lineinfo", *variant.options]
    backends = {name: backend for name, backend in BACKENDS.items() if variant.compiler in ("auto", name)}
    launchers = [
        f'#line {index + 1} "{signature.ENTRY_FILE}"\nBENCH_LAUNCHER({index}, {member.entry})\n'
        for index, member in enumerate(variant.members)
        if member.host
    ]
    if launchers:
        text += "".join(['#line 1 "launcher.cuh"\n', _LAUNCHER, *launchers]).encode()
        backends = {"nvcc": partial(nvcc, host=True)}

    def build(folder: Path) -> Sequence[Path]:
        logs = []
        for name, backend in backends.items():
            output = backend(text, variant.source.name, arch, options)
            if output.image:
                (folder / "image").write_bytes(output.image)
                (folder / "kernel.ptx").write_text(output.ptx)
                (folder / "log").write_text(f"{name}\n{output.log}")
                return output.headers
            for header in users_own(output.headers):
                sources.digest(header)  # The mistake may be in any of them, so --watch has to know of them.
            logs.append(output.log)
            if _BEYOND_THE_CARD.search(output.log):
                break
        raise _failure(variant, logs, sources)

    driver = toolkit.program("nvcc")
    tools = nvrtc_version or toolkit.nvrtc_version(), toolkit.include_folders(), driver and toolkit.version_of(driver)
    command = digest(text, options, list(backends), arch, tools)
    folder, read = cached_build("kernels", command, variant, sources, build)
    compiler, _, log = (folder / "log").read_text().partition("\n")
    ptx = (folder / "kernel.ptx").read_text()
    found = signature.read_signature(ptx, variant)
    resources = read_resources(compiler, found.symbol, log, ptx) if found.symbol else None
    traits = variant.index, bool(launchers), _uses_variables(ptx), tuple(read.own), read.uses_torch
    return Binary(variant.entry, folder / "image", folder / "kernel.ptx", found, resources, read.content, *traits)


def _uses_variables(ptx: str) -> bool:
    """NVRTC also lists every constexpr as a variable, but no instruction names those."""
    return not set(_VARIABLE.findall(ptx)).isdisjoint(_OPERAND.findall(ptx))


def _errors(log: str) -> list[str]:
    lines = [line.strip() for line in log.splitlines() if re.search(r"\b(error|fatal)\b.*:", line)] or [log.strip()]
    return [re.sub(r"^(?:.*/)?([^/]+?)(?:\((\d+)\)|:(\d+):\d+): ", r"\1, line \2\3: ", line) for line in lines]


def _failure(variant: Variant, logs: list[str], sources: Sources) -> PointError:
    errors = _errors(logs[-1])
    if _BEYOND_THE_CARD.search(logs[-1]):
        return PointError("skipped", next(error for error in errors if _BEYOND_THE_CARD.search(error)))
    key, cause = errors[0].partition(", ")[0], errors[0].partition("error: ")[2]
    if line := re.match(rf"{signature.ENTRY_FILE}, line (\d+)", errors[0]):
        variant = variant.members[min(int(line[1]), len(variant.members)) - 1]
    if key == signature.ENTRY_FILE and not variant.host:
        kernels = [kernel.name for kernel in declarations(sources.read(variant.source))]
        name = variant.entry.partition("<")[0]
        hint = "Give a template its arguments in `entry`." if name in kernels else suggest(name, kernels)
        return PointError("compile_error", f"no kernel '{variant.entry}' in {variant.source.name}: {cause}. {hint}")
    if key in (signature.ENTRY_FILE, signature.SYMBOLS_FILE, signature.FIELDS_FILE):
        key = "launcher" if key == signature.ENTRY_FILE else key
        return PointError("compile_error", f"`{key}` does not fit {variant.source.name}: {cause}")
    if len(logs) > 1 and not any(", line " in error for error in errors):
        # nvcc could not start, so NVRTC's complaint is the only one about the code.
        errors = [*_errors(logs[0])[: SHOWN_ERRORS - 1], *errors]
    return PointError("compile_error", "\n".join(errors[:SHOWN_ERRORS]))
