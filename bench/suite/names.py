"""Names in a suite that clash, are reserved, or are never used."""

import difflib
import re
from collections.abc import Collection, Iterable

from bench.errors import suggest
from bench.suite.fields import choose
from bench.suite.launches import RESIDENT_BLOCKS
from bench.suite.load import Suite
from bench.suite.plan import Function
from bench.suite.point import KernelPlan
from bench.suite.scope import CARD_NAMES
from bench.suite.text import Text

SPECIAL_AXES = ("kernel", "cache")
RESERVED = (*CARD_NAMES, RESIDENT_BLOCKS, *SPECIAL_AXES)


def check_names(suite: Suite, plans: Iterable[KernelPlan], axes: list[Text]) -> None:
    spec = suite.spec
    for name in (*spec.params, *spec.arrays, *(axis for axis in axes if axis not in SPECIAL_AXES)):
        if not name.isidentifier() or name in RESERVED:
            why = "is reserved" if name in RESERVED else "may hold only letters, digits and _"
            raise name.error(f"the name '{name}' {why}. Choose another.")
    checks = (axis for plan in plans for product in plan.check or () for axis in product)
    for name in (name for axis in checks for name in axis.names):
        choose(name, [*spec.params, *axes], "param in `check`:")
    for name in spec.arrays:
        if clash := next((other for other in (*spec.params, *axes) if other == name), None):
            raise clash.error(f"'{name}' is both a param and an array (at {name.origin}). Rename one.")


def check_mentioned(suite: Suite, plans: Iterable[KernelPlan], axes: list[Text]) -> None:
    """Most misspelt axes show before any point is evaluated: the name stands nowhere else."""
    sources: list[object] = [array.fill.source for array in suite.spec.arrays.values() if array.fill]
    for plan in plans:
        sources += [plan.spec.call, *(part for pair in plan.expect for part in pair)]
    words = _words([suite.definition, [setting.partition("=")[2] for setting in suite.settings]])
    for source in sources:
        words |= set(source.parameters if isinstance(source, Function) else getattr(source, "names", ()))
    alike = {word for axis in axes if axis not in words for word in difflib.get_close_matches(axis, words)}
    _refuse_unknown(axes, words, {*suite.spec.params, *alike})


def check_used(suite: Suite, left_out: list[KernelPlan], axes: list[Text], used: set[str]) -> None:
    """An axis that no point uses is a typo, unless a kernel that the sweep leaves out would have used it."""
    mentioned = _words([suite.definition["kernels"][plan.name] for plan in left_out])
    mentioned |= {name for plan in left_out if plan.spec.call for name in plan.spec.call.parameters}
    for _ in suite.spec.params:
        mentioned |= {name for param, value in suite.spec.params.items() if param in mentioned for name in value.names}
    _refuse_unknown(axes, used | mentioned, used)


def _refuse_unknown(axes: list[Text], known: Collection[str], hints: Iterable[str]) -> None:
    if axis := next((axis for axis in axes if axis not in known), None):
        raise axis.error(f"nothing uses the axis '{axis}'. {suggest(axis, sorted(hints))}")


def _words(tree: object) -> set[str]:
    """In the values of a suite's definition. Keys define names, and do not use them."""
    if isinstance(tree, dict | list):
        return {word for item in (tree.values() if isinstance(tree, dict) else tree) for word in _words(item)}
    return set(re.findall(r"\w+", str(tree)))
