"""The kernels that a file seems to define, read from its text. Names only: types are the compiler's business."""

import re
from dataclasses import dataclass

_NOISE = re.compile(r"//[^\n]*|/\*.*?\*/|__\w+__\s*\((?:[^()]|\([^()]*\))*\)", re.DOTALL)
_KERNEL = re.compile(r"(?:template\s*<([^{};]*?)>[\w\s]*?)?__global__\b[\w\s]*?(\w+)\s*\(([^{};]*)\)\s*\{")
_CONSTANT = re.compile(r"\b__constant__\s+(?:__device__\s+)?([^=;,(){}]+);")


@dataclass(frozen=True)
class Written:
    """A parameter or a variable as the text has it. `sides` are an array's."""

    name: str
    type: str
    constant: bool = False
    pointer: bool = False
    sides: tuple[str, ...] = ()


@dataclass(frozen=True)
class Declaration:
    """`template` has the first word of each argument with no default, such as typename, int or bool."""

    name: str
    template: list[str]
    parameters: list[Written]


def _code(source: bytes) -> str:
    return _NOISE.sub(" ", source.decode(errors="replace"))


def _written(text: str) -> Written:
    words = re.findall(r"\w+", re.sub(r"\[.*|=.*", "", text, flags=re.DOTALL))
    name, kind = (words[-1], words[:-1]) if len(words) > 1 else ("", words)
    plain = " ".join(word for word in kind if word not in ("const", "volatile", "__restrict__", "static"))
    sides = tuple(map(str.strip, re.findall(r"\[([^]]*)\]", text.partition("=")[0])))
    return Written(name, plain, "const" in words[:2], "*" in text.partition("=")[0] or bool(sides), sides)


def declarations(source: bytes) -> list[Declaration]:
    found = []
    for template, name, parameters in _KERNEL.findall(_code(source)):
        kinds = [
            each.replace("const ", "").split()[0] for each in template.split(",") if each.strip() and "=" not in each
        ]
        listed = [each for each in re.sub("<[^<>]*>", "", parameters).split(",") if each.strip() not in ("", "void")]
        found.append(Declaration(name, kinds, list(map(_written, listed))))
    return found


def constants(source: bytes) -> list[Written]:
    """The `__constant__` variables that have no values in the file, and so need some from outside."""
    return [_written(each) for each in _CONSTANT.findall(_code(source))]
