"""A Python suite from its file's name, and then from its description."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.errors import BenchError, suggest
from bench.suites.python.description import Description
from bench.suites.python.plan import PythonPlan
from bench.suites.yaml.load import Suite, suite_from

_NAME = re.compile(r"(.+\.py)(?::(\w+))?", re.DOTALL)


@dataclass(frozen=True)
class PythonFile:
    """A file that only a worker may import. `variable` chooses among its suites."""

    path: Path
    variable: str | None
    settings: tuple[str, ...]

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.path,)


def python_file(name: str, settings: Sequence[str]) -> PythonFile | None:
    """None if the name is not that of a Python suite."""
    if not (match := _NAME.fullmatch(name)):
        return None
    if not (path := Path(match[1])).is_file():
        raise BenchError(f"'{path}' is not a file. {suggest(str(path), map(str, sorted(path.parent.glob('*.py'))))}")
    return PythonFile(path.resolve(), match[2], tuple(settings))


def described_suite(description: Description, settings: Sequence[str]) -> Suite:
    plan = partial(PythonPlan, set_up=description.set_up, reference=description.reference)
    return suite_from(description.tree, description.file, settings, (description.set_up.path,), plan)
