"""A suite from its name or path: found, merged with its family, overridden by --set, and validated."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby
from pathlib import Path
from typing import Any

from bench.errors import BenchError, suggest
from bench.model.records import SuiteInfo
from bench.model.text import Text
from bench.suites.yaml import fields
from bench.suites.yaml.fields import Axis, Range
from bench.suites.yaml.kernel import KernelPlan
from bench.suites.yaml.schema import KernelSpec, SuiteSpec, validate
from bench.suites.yaml.tree import Tree, parse, read_file

Products = tuple[tuple[Axis, ...], ...]

MERGED_BY_KEY = ("params", "arrays", "expect", "kernels", "timing")

# A wheel carries the bundled folders inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).parents[2]
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent


@dataclass(frozen=True)
class Suite:
    """`sweep` has the settings applied. `files` are its own YAML file and its families'."""

    name: str
    file: Text
    spec: SuiteSpec
    sweep: Products
    definition: dict[str, Any]
    settings: tuple[str, ...]
    files: tuple[Path, ...]
    plan: Callable[[SuiteSpec, Text], KernelPlan]


def load_suite(name: str | Path, settings: Sequence[str] = (), moved: Callable[[Path], Path] = Path) -> Suite:
    """`moved` gives the file to read for a family's, where the suite is another revision's."""
    path = _find_suite(str(name))
    file = Text(path.name, f"{path}:1", path.resolve().parent)
    files: list[Path] = []
    tree = _with_family(path, files, moved)
    return suite_from(tree, file, settings, tuple(files))


def suite_from(
    tree: Tree,
    file: Text,
    settings: Sequence[str],
    files: tuple[Path, ...],
    plan: Callable[[SuiteSpec, Text], KernelPlan] = KernelPlan,
) -> Suite:
    spec = validate(tree, file)
    if not spec.kernels:
        raise file.error("'kernels' is empty. Name at least one.")
    if spec.baseline:
        fields.choose(spec.baseline, spec.kernels, "baseline kernel")
    sweep, name = _swept(spec, spec.sweep, settings), str(spec.name or Path(file).stem)
    return Suite(name, file, spec, sweep, _plain(tree), tuple(settings), files, plan)


def swept_as(suite: Suite, earlier: SuiteInfo) -> Suite:
    """The suite with the sweep and the settings that a run has stored."""
    stored = parse(json.dumps(earlier.definition.get("sweep") or {}, ensure_ascii=False), suite.file, suite.file.folder)
    return replace(
        suite, sweep=_swept(suite.spec, fields.products(stored), earlier.settings), settings=earlier.settings
    )


def _swept(spec: SuiteSpec, sweep: Products, settings: Sequence[str]) -> Products:
    """With each kernel's own axes, and then the settings."""
    owns = {name: _own_products(kernel) for name, kernel in spec.kernels.items() if kernel.sweep or kernel.params}
    if not owns:
        return _overridden(sweep, settings)
    parts: list[tuple[Axis, ...]] = []
    for product, chosen in zip(sweep or ((),), _overridden(sweep, settings), strict=True):
        listing = next((axis for axis in chosen if "kernel" in axis.names), None)
        if listing and (len(listing.names) > 1 or isinstance(listing.rows, Range)):
            raise listing.names[0].error("where kernels have their own `sweep` or `params`, `kernel` is an axis alone.")
        names = [row[0] for row in listing.rows] if listing and not isinstance(listing.rows, Range) else [*spec.kernels]
        # Neighbours that have no axes of their own share a part.
        for owner, alike in groupby(names, lambda name: name if name in owns else None):
            kernels = Axis((names[0].like("kernel"),), tuple((name,) for name in alike))
            own = [reduce(override, each, product) for each in (owns[owner] if owner else [()])]
            parts += [override(each, kernels) for each in _overridden(tuple(own), settings)]
    return tuple(parts)


def _own_products(kernel: KernelSpec) -> list[tuple[Axis, ...]]:
    values = tuple(Axis((name,), ((value,),)) for name, value in kernel.params.items())
    return [reduce(override, product, values) for product in kernel.sweep or [()]]


def _overridden(sweep: Products, settings: Sequence[str]) -> Products:
    sweep = sweep or ((),)
    for chosen in map(_setting, settings):
        sweep = tuple(override(product, chosen) for product in sweep)
    return sweep


def _find_suite(name: str) -> Path:
    path = Path(name)
    bundled = {suite.stem: suite for suite in sorted((BUNDLED / "suites").glob("*.yaml"))}
    if path.is_file():
        return path
    if name in bundled:
        return bundled[name]
    nearby = [str(other) for other in sorted(path.parent.glob("*.y*ml"))]
    raise BenchError(f"'{name}' is neither a file nor a bundled suite. {suggest(name, [*nearby, *bundled])}")


def _find_family(name: Text) -> Path:
    if name.endswith((".yaml", ".yml")):
        return fields.existing(name)
    bundled = {family.stem: family for family in sorted((BUNDLED / "kernels").glob("*/*.yaml"))}
    return bundled[fields.choose(name, bundled, "family")]


def _with_family(path: Path, files: list[Path], moved: Callable[[Path], Path]) -> dict[Text, Tree]:
    """Adds each file that it reads to `files`."""
    files.append(path.resolve())
    tree = read_file(path)
    if not isinstance(tree, dict):
        raise BenchError(f"{path}:1: a suite is a mapping, with keys such as arrays, kernels and sweep.")
    keys = {str(key): key for key in tree}
    if len(files) > 1 and "sweep" in keys:
        raise keys["sweep"].error("`use` names a family, which holds no sweep. Move the sweep to the suite.")
    if not isinstance(use := tree.get(Text("use")), Text):
        return tree
    family = moved(_find_family(use))
    if family in files:
        raise use.error(f"'{use}' ends up using itself.")
    merged = {key: value for key, value in _with_family(family, files, moved).items() if key != "name"}
    for key, value in tree.items():
        inherited = merged.pop(key, None)
        if key in MERGED_BY_KEY and isinstance(inherited, dict) and isinstance(value, dict | None):
            value = {name: item for name, item in inherited.items() if name not in (value or {})} | (value or {})
        merged[key] = value
    return merged


def _setting(setting: str) -> Axis:
    name, equals, values = setting.partition("=")
    origin = f"--set {setting}"
    if not equals or not name.strip():
        raise BenchError(f"{origin}: write it as --set axis=value or --set axis=first,second.")
    values = values.strip()
    tree = parse(values if values.startswith(("{", "[")) else f"[{values}]", origin, Path())
    return fields.axis(Text(name.strip(), origin), tree)


def override(product: tuple[Axis, ...], chosen: Axis) -> tuple[Axis, ...]:
    """The product with `chosen` in the place of whatever gave its names their values."""
    axes = []
    for axis in product:
        kept = [column for column, name in enumerate(axis.names) if name not in chosen.names]
        if len(kept) == len(axis.names):
            axes.append(axis)
            continue
        if chosen not in axes:
            axes.append(chosen)
        if kept and not isinstance(axis.rows, Range):
            rows = tuple(tuple(row[column] for column in kept) for row in axis.rows)
            axes.append(Axis(tuple(axis.names[column] for column in kept), rows))
    return tuple(axes if chosen in axes else [*axes, chosen])


def _plain(tree: Tree) -> Any:
    if isinstance(tree, dict):
        return {str(key): _plain(value) for key, value in tree.items()}
    if isinstance(tree, list):
        return [_plain(item) for item in tree]
    return None if tree is None else str(tree)
