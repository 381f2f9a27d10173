"""Mechanical slips in CUDA source, one at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

# A float that keeps only fp16's eleven bits.
NARROW = (
    "#ifndef NARROW\n#define NARROW\nstruct Narrow { float v; "
    "__device__ Narrow(float x = 0) : v(__uint_as_float(__float_as_uint(x) + 0x1000 & ~0x1fffu)) {} "
    "__device__ operator float() const { return v; } "
    "__device__ void operator+=(float x) { *this = v + x; } };\n#endif\n"
)
OPERAND = r"\w+(?:\.[xyzw])?(?:\[[^][]*\])*"
# Each kind of slip, as patterns with what replaces them.
SLIPS = {
    "bound off by one": [
        (r" < ", " <= "),
        (r" <= ", " < "),
        (r" >= ", " > "),
        (r" > ", " >= "),
        (r"(?<=int i = )0;", "1;"),
    ],
    "dropped tail": [
        (r" < ([a-z]\w*)(?=[;)]| &&| \?)", r" < \1 - 1"),
        (r" < (n|k|columns|width|length|last)(?=[;)]| &&| \?)", r" < \1 / 4 * 4"),
    ],
    "dropped term": [
        (rf" [-+] {OPERAND}(?: \* {OPERAND})*(?=[;,)\]]| [-+])", ""),
        (r"\b(?:alpha|a|scale|keep) \* ", ""),
    ],
    "dropped barrier": [(r"__syncthreads\(\);", ";"), (r"__syncwarp\(\);", ";")],
    "dropped reset": [(r"(?<=\]) = 0;", ";"), (r"\w+\.clear\(\);", ";"), (r"(?<=[a-z]) = 0(?:\.0f)?;(?=\n)", " = 1;")],
    "swapped indices": [
        (r"\[([\w.]+)\]\[([\w.]+)\](?!;)", r"[\2][\1]"),
        (r"\b(threadIdx|blockIdx)\.y", r"\1.x"),
        (r"\b(\w+) \* (n|k|width|columns|rows) \+ (\w+)\]", r"\3 * \2 + \1]"),
        (r"\b([uv])\.y\b", r"\1.z"),
    ],
    "narrower type": [
        (r"\bfloat(?= \w+ = )", "Narrow"),
        (r"\b(?:size_t|long long|int)(?= \w+ = )", "short"),
        (r"\bunsigned(?= \w+(?: = |\[))", "unsigned char"),
    ],
}


@dataclass(frozen=True)
class Mutation:
    """`line` counts from 1, and `changed` is that line afterwards."""

    kind: str
    line: int
    changed: str
    source: str


def mutations(source: str) -> Iterator[Mutation]:
    code = re.sub(r"//.*|^#.*", lambda comment: " " * len(comment[0]), source, flags=re.MULTILINE)
    seen = {source}
    for kind, slips in SLIPS.items():
        for pattern, replacement in slips:
            for match in re.finditer(pattern, code):
                mutated = source[: match.start()] + match.expand(replacement) + source[match.end() :]
                if mutated not in seen:
                    seen.add(mutated)
                    line = source.count("\n", 0, match.start())
                    prelude = NARROW if replacement == "Narrow" else ""
                    yield Mutation(kind, line + 1, mutated.splitlines()[line].strip(), prelude + mutated)
