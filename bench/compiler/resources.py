"""What a kernel needs, from the assembler's log and the PTX."""

import math
import re

from bench.model.records import Resources

_FP64 = re.compile(
    r"^\s*(?:@\S+\s+)?(?:add|sub|mul|fma|mad|div|rcp|sqrt|rsqrt|min|max|setp)\.[\w.]*f64\b", re.MULTILINE
)


def read_resources(compiler: str, symbol: str, log: str, ptx: str) -> Resources:
    report = log.partition(f"Compiling entry function '{symbol}'")[2].partition("Compiling entry function")[0]
    header, body = kernel_text(symbol, ptx)
    bounds = re.search(r"\.(?:maxntid|reqntid) ([\d, ]+)", header)
    cluster = re.search(r"\.reqnctapercluster (\d+), (\d+), (\d+)", header)

    def figure(pattern: str) -> int:
        return int(match[1]) if (match := re.search(pattern, report)) else 0

    return Resources(
        compiler=compiler,
        registers=figure(r"Used (\d+) registers"),
        static_shared_bytes=figure(r"(\d+) bytes smem"),
        stack_bytes=figure(r"(\d+) bytes stack frame"),
        spill_bytes=figure(r"(\d+) bytes spill stores"),
        barriers=figure(r"used (\d+) barriers"),
        fp64_instructions=len(_FP64.findall(body)),
        max_threads=math.prod(map(int, bounds[1].split(","))) if bounds else None,
        cluster=(int(cluster[1]), int(cluster[2]), int(cluster[3])) if cluster else None,
    )


def kernel_text(symbol: str, ptx: str) -> tuple[str, str]:
    """The header and the body of a kernel's definition, which may follow a declaration."""
    match = re.search(rf"(\.entry {re.escape(symbol)}\b[^{{;]*)(\{{.*?\n\}}\n)(?=\s*(?:\.|//|\Z))", ptx, re.DOTALL)
    assert match, f"{symbol} is not defined in its PTX"
    return match[1], match[2]
