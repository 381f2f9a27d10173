"""A suite of either kind, from the name that a user gives."""

from collections.abc import Callable, Sequence
from pathlib import Path

from bench.suites.python.load import PythonFile, python_file
from bench.suites.yaml.load import Suite, load_suite

SuiteFile = Suite | PythonFile


def suite_file(name: str | Path, settings: Sequence[str] = (), moved: Callable[[Path], Path] = Path) -> SuiteFile:
    return python_file(str(name), settings) or load_suite(name, settings, moved)
