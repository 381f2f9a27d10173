"""A starting suite from a file's kernels: types from the compiler, names from the source, the rest guessed."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bench.compiler.binary import Parameter
from bench.compiler.build import compile_variant
from bench.compiler.declarations import Declaration, declarations
from bench.compiler.sources import Sources
from bench.errors import BenchError
from bench.hardware.cards import DEFAULT_CARD, named_gpu
from bench.model.status import PointError
from bench.model.work import Variant
from bench.suites.yaml.names import RESERVED

SIZE_NAMES = re.compile(r"n|(n|num)_?\w*(el|item|val)\w*|.*(size|count|len|length)", re.IGNORECASE)
SAMPLE_BLOCK = "256"


@dataclass
class Draft:
    """The lines under each key, by name."""

    params: dict[str, str] = field(default_factory=dict)
    arrays: dict[str, str] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)
    kernels: list[str] = field(default_factory=list)

    def free_name(self, name: str, section: dict[str, str], line: str) -> str:
        """Kernels share an array or a param where they agree on it."""
        while name in (*RESERVED, "n", "block") or (name in self.params | self.arrays and section.get(name) != line):
            name += "_"
        section[name] = line
        return name


def write_suite(source: Path, out: Path | None) -> Path:
    out = out or source.with_suffix(".yaml")
    if out.exists():
        raise BenchError(f"{out} exists. Choose another file with --out.")
    sources, draft, problems = Sources(), Draft(), []
    for kernel in declarations(sources.read(source.resolve())):
        arguments = [("float" if is_type else "{block}") for is_type in kernel.template]
        entry = kernel.name + (f"<{', '.join(arguments)}>" if arguments else "")
        try:
            variant = Variant(source.resolve(), entry.replace("{block}", SAMPLE_BLOCK))
            parameters = compile_variant(variant, named_gpu(DEFAULT_CARD).arch, sources).signature.parameters
        except PointError as error:
            problems.append(f"{kernel.name}: {error.reason.splitlines()[0]}")
            continue
        draft.kernels += [
            f"  {kernel.name}:",
            f"    source: {json.dumps(os.path.relpath(source, out.parent), ensure_ascii=False)}",
        ]
        if arguments:
            draft.kernels.append(f'    entry: "{entry}"   # guessed: the template\'s arguments')
        draft.kernels += [f"    args: [{', '.join(_arguments(draft, kernel, parameters))}]", "    block: block"]
        draft.kernels += ["    threads: n   # guessed: one thread for each element"]
    if not draft.kernels:
        raise BenchError(f"{source}: {problems[0] if problems else 'it defines no __global__ function.'}")
    with out.open("x", encoding="utf-8") as file:
        file.write("\n".join(_lines(draft, problems)) + "\n")
    return out


def _arguments(draft: Draft, kernel: Declaration, parameters: tuple[Parameter, ...]) -> Iterator[str]:
    written = kernel.parameters if len(kernel.parameters) == len(parameters) else [("", False)] * len(parameters)
    names = [name or f"arg{position}" for position, (name, _) in enumerate(written, 1)]
    integers = [n for n, p in zip(names, parameters, strict=True) if p.dtype and p.dtype.kind in "iu" and not p.pointer]
    sizes = [name for name in integers if SIZE_NAMES.fullmatch(name)] or integers[:1]
    for name, (_, constant), parameter in zip(names, written, parameters, strict=True):
        if parameter.pointer:
            dtype = parameter.dtype.name if parameter.dtype else "float32"
            shape, unknown = ("n", "") if parameter.dtype else ("4 * n", " and dtype")
            name = draft.free_name(
                name, draft.arrays, f"{{shape: {shape}, dtype: {dtype}}}   # guessed: shape{unknown}"
            )
            if not constant:
                draft.outputs.append(name)
            yield name
        elif parameter.dtype is None:
            yield "{}"
        elif name in sizes:
            yield "n"
        else:
            yield draft.free_name(name, draft.params, f"{1.5 if parameter.dtype.kind == 'f' else 1}   # guessed")


def _lines(draft: Draft, problems: list[str]) -> Iterator[str]:
    yield "# A starting point. Check each line that says 'guessed'. A struct argument is {} until you name its fields."
    yield from (f"# Left out: {problem}" for problem in problems)
    for key, section in (("params", draft.params), ("arrays", draft.arrays)):
        yield from [f"{key}:", *(f"  {name}: {line}" for name, line in section.items())] if section else ()
    yield "# Until `expect` gives each output, points are timed but unverified, and each array counts once in `bytes`."
    yield "# expect:"
    yield from (
        f"#   {name}: a NumPy-style expression over the arrays and params" for name in dict.fromkeys(draft.outputs)
    )
    yield "# flops: 2 * n   # with this, the report has a roofline"
    yield from ["kernels:", *draft.kernels]
    yield from ["sweep:   # guessed", "  n: [2^12, 2^18, 2^24]", "  block: [128, 256, 512]"]
