"""The kinds of value that a suite's keys take: how each is read from text, and how an editor should check it."""

import ast
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

from pydantic import GetPydanticSchema, WithJsonSchema
from pydantic_core import core_schema

from bench.errors import suggest
from bench.model.expressions import Expression, Template, evaluate, expression, number, template
from bench.model.problem import Tolerance
from bench.model.text import Text
from bench.model.work import Function, FunctionText
from bench.suites.yaml.tree import Tree, split_commas

FILLS = ("zeros", "ones", "normal", "arange")
ArgumentSpec = Expression | dict[str, Expression | None] | None
Word = TypeVar("Word", bound=str)
_FUNCTION = re.compile(r"(.+\.py):(\w+)")


def text(tree: Tree) -> Text:
    if not isinstance(tree, Text):
        raise ValueError("takes a single value")
    return tree


def listed(tree: Tree) -> list[Tree]:
    return tree if isinstance(tree, list) else [tree]


def choose(word: Text, choices: Iterable[Word], what: str) -> Word:
    if word not in (known := list(choices)):
        raise word.error(f"unknown {what} '{word}'. {suggest(word, known)}")
    return cast(Word, str(word))


def existing(name: Text) -> Path:
    """The file or folder that `name` means, relative to the file that names it."""
    path = name.folder / Path(name).expanduser()
    if not path.exists():
        nearby = sorted(other.name for other in path.parent.glob(f"*{path.suffix}"))
        raise name.error(f"'{name}' does not exist; paths are relative to this file. {suggest(path.name, nearby)}")
    return path.resolve()


def _file(tree: Tree) -> Path:
    if not (path := existing(text(tree))).is_file():
        raise ValueError("takes a file, not a folder")
    return path


def _function(tree: Tree, timed: bool = True) -> Function:
    """Read a function's parameters from its source: the file is only ever imported by the worker."""
    if isinstance(name := text(tree), FunctionText):
        return name.function
    if not (match := _FUNCTION.fullmatch(name)):
        raise ValueError("takes file.py:function")
    path = _file(name.like(match[1]))
    try:
        module = ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise name.error(f"{match[1]}, line {error.lineno}: {error.msg}.") from None
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    definition = functions[choose(name.like(match[2]), functions, f"`def` in {match[1]}:")]
    args, framework = definition.args, _framework(module)
    positional = [arg.arg for arg in args.args]
    required = positional[: len(positional) - len(args.defaults)]
    required += [arg.arg for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True) if default is None]
    parameters = (*positional, *(arg.arg for arg in args.kwonlyargs))
    if not timed and not _is_written_in_torch(definition, module):
        framework = "cupy"
    return Function(name, path, match[2], parameters, tuple(required), framework)


def _is_written_in_torch(function: ast.FunctionDef, module: ast.Module) -> bool:
    """Whether a reference or a fill takes tensors. One that is written in NumPy may stand in a file with PyTorch."""
    packages: dict[str, str] = {}
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            packages |= {(each.asname or each.name).partition(".")[0]: each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            packages |= {each.asname or each.name: node.module or "" for each in node.names}
    words = {getattr(node, key, None) for node in ast.walk(function) for key in ("id", "attr", "arg")}
    used = {package.partition(".")[0] for word, package in packages.items() if word in words}
    if words & {"xp", "rng", "from_numpy", "astype"}:
        return False
    return "torch" in used or (_framework(module) == "torch" and used.isdisjoint({"numpy", "scipy"}))


def _framework(module: ast.Module) -> str:
    """Whose arrays a file's functions expect, by what the file imports."""
    imported = {alias.name for node in ast.walk(module) if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module or "" for node in ast.walk(module) if isinstance(node, ast.ImportFrom)}
    roots = {name.partition(".")[0] for name in imported}
    takers = {"cupy": "cupy", "torch": "torch", "triton": "torch", "numba": "numba"}
    return next((framework for root, framework in takers.items() if root in roots), "cupy")


def _scalar(tree: Tree) -> Expression:
    return expression(text(tree))


def _dimensions(tree: Tree) -> tuple[Expression, ...]:
    if isinstance(tree, Text) and isinstance(inner := expression(tree).tree, ast.Tuple) and tree.startswith("("):
        return tuple(expression(tree.like(ast.unparse(item))) for item in inner.elts)
    return tuple(_scalar(item) for item in (split_commas(tree) if isinstance(tree, Text) else listed(tree)))


def _launch_dimensions(tree: Tree) -> tuple[Expression, ...]:
    if not 1 <= len(dimensions := _dimensions(tree)) <= 3:
        raise ValueError("takes one to three dimensions")
    return dimensions


def _argument(tree: Tree) -> Expression | None:
    return None if tree in (None, "null", "nullptr") else _scalar(tree)


def _struct(tree: Tree, path: str) -> dict[str, Expression | None]:
    """Nested mappings and lists become paths, such as shape.strides[1]."""
    if isinstance(tree, dict):
        if wrong := next((key for key in tree if not key.isidentifier()), None):
            raise wrong.error(f"'{wrong}' is not the name of a field.")
        inner = {f"{path}.{key}".removeprefix("."): value for key, value in tree.items()}
    elif isinstance(tree, list):
        inner = {f"{path}[{index}]": value for index, value in enumerate(tree)}
    else:
        return {path: _argument(tree)}
    return {name: value for step, item in inner.items() for name, value in _struct(item, step).items()}


def _arguments(tree: Tree) -> tuple[ArgumentSpec, ...]:
    items = split_commas(tree) if isinstance(tree, Text) else listed(tree)
    return tuple(_struct(item, "") if isinstance(item, dict) else _argument(item) for item in items)


def _constant(tree: Tree) -> float:
    if (expr := _scalar(tree)).names or number(expr, {}) < 0:
        raise ValueError("takes a plain number, zero or more")
    return number(expr, {})


def _positive(tree: Tree) -> float:
    if not (value := _constant(tree)) > 0:
        raise ValueError("takes a number above zero")
    return value


def _count(tree: Tree) -> int:
    if (value := _constant(tree)) != int(value):
        raise ValueError("takes a whole number")
    return int(value)


def _share(tree: Tree) -> float:
    value = text(tree)
    return _positive(value.like(value[:-1])) / 100 if value.endswith("%") else _positive(value)


def _architecture(tree: Tree) -> str:
    if not re.fullmatch(r"sm_\d+a", name := text(tree)):
        raise ValueError("takes an architecture-specific target, such as sm_90a; by default the card's own is used")
    return str(name)


def _keys(tree: dict[Text, Tree], allowed: Iterable[str]) -> dict[str, Tree]:
    return {choose(key, allowed, "key"): value for key, value in tree.items()}


def _flag(tree: Tree) -> bool:
    word = text(tree)
    return choose(word.like(word.lower()), ("true", "false"), "value") == "true"


def _tolerance(tree: Tree) -> Tolerance:
    if not isinstance(tree, dict):
        return (
            Tolerance(stated=True, exact=True) if tree == "exact" else Tolerance(stated=True, of_data=_constant(tree))
        )
    keys = _keys(tree, ("rtol", "atol", "equal_nan"))
    rtol, atol = (_constant(keys[key]) if key in keys else 0 for key in ("rtol", "atol"))
    equal_nan = "equal_nan" in keys and _flag(keys["equal_nan"])
    return Tolerance(keys.keys() != {"equal_nan"}, rtol, atol, equal_nan=equal_nan)


@dataclass(frozen=True)
class FillSpec:
    kind: str
    values: tuple[Expression, ...] = ()
    source: Path | Function | None = None


def _fill(tree: Tree) -> FillSpec:
    if isinstance(tree, dict):
        ranges = _keys(tree, ("uniform", "integers"))
        if len(ranges) != 1 or len(ends := listed(next(iter(ranges.values())))) != 2:
            raise ValueError("takes {uniform: [low, high]} or {integers: [low, high]}")
        return FillSpec(next(iter(ranges)), tuple(_scalar(end) for end in ends))
    value = text(tree)
    if value in FILLS:
        return FillSpec(str(value))
    if value.endswith(".npy"):
        return FillSpec("file", source=_file(value))
    if ".py:" in value:
        return FillSpec("function", source=_function(value, timed=False))
    return FillSpec("constant", (expression(value),))


def _reference(tree: Tree) -> Expression | Function | Text:
    """An array expression, a Python function, or the name of a kernel."""
    if isinstance(tree, dict):
        return text(_keys(tree, ("kernel",)).get("kernel"))
    return _function(tree, timed=False) if ".py:" in text(tree) else expression(text(tree), arrays=True)


@dataclass(frozen=True)
class Range:
    start: Expression
    stop: Expression
    by: Expression
    geometric: bool


@dataclass(frozen=True)
class Axis:
    """One or more names that step together through rows of text, or one name over a range."""

    names: tuple[Text, ...]
    rows: tuple[tuple[Text, ...], ...] | Range


def axis(key: Text, tree: Tree) -> Axis:
    names = tuple(split_commas(key))
    try:
        if isinstance(tree, dict):
            ends = _keys(tree, ("from", "to", "step", "times"))
            if len(names) > 1 or not {"from", "to"} <= ends.keys() or {"step", "times"} <= ends.keys():
                raise ValueError("takes a range as {from, to, step} or {from, to, times}, over one name")
            by = _scalar(ends.get("times") or ends.get("step") or key.like("1"))
            if not by.names and evaluate(by, {}) in ((0, 1) if "times" in ends else (0,)):
                raise ValueError("would never end: a step must not be 0, and times must not be 0 or 1")
            return Axis(names, Range(_scalar(ends["from"]), _scalar(ends["to"]), by, "times" in ends))
        if len(names) == 1:
            rows: list[tuple[Text, ...]] = [(text(item),) for item in listed(tree)]
        else:
            items = listed(tree)
            one_row = all(isinstance(item, Text) and len(split_commas(item)) == 1 for item in items)
            rows = [
                tuple(split_commas(row) if isinstance(row, Text) else map(text, listed(row)))
                for row in ([tree] if one_row else items)
            ]
        if not rows or any(len(row) != len(names) for row in rows):
            raise ValueError(f"takes rows of {len(names)} values" if rows else "has no values")
    except ValueError as error:
        raise key.error(f"'{key}' {error}.") from None
    return Axis(names, tuple(rows))


def products(tree: Tree) -> tuple[tuple[Axis, ...], ...]:
    found = []
    for product in listed(tree):
        if not isinstance(product, dict):
            raise ValueError("takes a mapping from names to values, or a list of such mappings")
        found.append(tuple(axis(key, value) for key, value in product.items()))
        names = [name for each in found[-1] for name in each.names]
        if twice := next((name for index, name in enumerate(names) if name in names[:index]), None):
            raise twice.error(f"'{twice}' is swept twice in one mapping. Remove one.")
    return tuple(found)


def _by(read: Callable[[Tree], Any]) -> GetPydanticSchema:
    """Not pydantic's PlainValidator, which takes a third of a second to work out serialisers that nothing uses."""
    return GetPydanticSchema(lambda *_: core_schema.no_info_plain_validator_function(read))


def _each(read: Callable[[Tree], Any]) -> GetPydanticSchema:
    return _by(lambda tree: tuple(read(item) for item in listed(tree)))


def one_of(what: str, *choices: str) -> tuple[GetPydanticSchema, WithJsonSchema]:
    return _by(lambda tree: choose(text(tree), choices, what)), WithJsonSchema({"enum": list(choices)})


def _json(*types: str) -> WithJsonSchema:
    return WithJsonSchema({"type": list(types)})


_SCALAR = ("string", "number", "boolean")

Name = Annotated[Text, _by(text), _json("string")]
Architecture = Annotated[str, _by(_architecture), _json("string")]
Scalar = Annotated[Expression, _by(_scalar), _json(*_SCALAR)]
Conditions = Annotated[tuple[Expression, ...], _each(_scalar), _json(*_SCALAR, "array")]
Shape = Annotated[tuple[Expression, ...], _by(_dimensions), _json(*_SCALAR, "array")]
Dimensions = Annotated[tuple[Expression, ...], _by(_launch_dimensions), _json(*_SCALAR, "array")]
Arguments = Annotated[tuple[ArgumentSpec, ...], _by(_arguments), _json(*_SCALAR, "array")]
Entry = Annotated[Template, _by(lambda tree: template(text(tree))), _json("string")]
Options = Annotated[tuple[Template, ...], _each(lambda tree: template(text(tree))), _json("string", "array")]
File = Annotated[Path, _by(_file), _json("string")]
Folders = Annotated[tuple[Path, ...], _each(lambda tree: existing(text(tree))), _json("string", "array")]
PythonFunction = Annotated[Function, _by(_function), _json("string")]
Seconds = Annotated[float, _by(_constant), _json("number", "string")]
Positive = Annotated[float, _by(_positive), _json("number", "string")]
Count = Annotated[int, _by(_count), _json("integer", "string")]
Share = Annotated[float, _by(_share), _json("number", "string")]
Allowance = Annotated[Tolerance, _by(_tolerance), _json("number", "string", "object")]
Filling = Annotated[FillSpec, _by(_fill), _json(*_SCALAR, "object")]
Reference = Annotated[Expression | Function | Text, _by(_reference), _json(*_SCALAR, "object")]
Products = Annotated[tuple[tuple[Axis, ...], ...], _by(products), _json("object", "array")]
