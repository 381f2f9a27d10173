"""The kernels that a file seems to define, read from its text. Names only: types are the compiler's business."""

import re
from dataclasses import dataclass

_NOISE = re.compile(r"//[^\n]*|/\*.*?\*/|__\w+__\s*\((?:[^()]|\([^()]*\))*\)", re.DOTALL)
_KERNEL = re.compile(r"(?:template\s*<([^{};]*?)>[\w\s]*?)?__global__\b[\w\s]*?(\w+)\s*\(([^{};]*)\)\s*\{")


@dataclass(frozen=True)
class Declaration:
    """`template` says of each argument with no default whether it is a type; `parameters` are (name, is const)."""

    name: str
    template: list[bool]
    parameters: list[tuple[str, bool]]


def declarations(source: bytes) -> list[Declaration]:
    found = []
    for template, name, parameters in _KERNEL.findall(_NOISE.sub(" ", source.decode(errors="replace"))):
        types = [
            bool(re.match(r"\s*(class|typename)\b", each)) for each in template.split(",") if each and "=" not in each
        ]
        written = [re.sub(r"\[.*|=.*", "", each) for each in re.sub("<[^<>]*>", "", parameters).split(",")]
        words = [re.findall(r"\w+", each) for each in written if each.strip() not in ("", "void")]
        named = [(each[-1] if len(each) > 1 else "", "const" in each[:2]) for each in words]
        found.append(Declaration(name, types, named))
    return found
