"""Importing a Python suite's file, and saying what it holds."""

import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from bench.engine.python.functions import describe as describe_error
from bench.engine.python.namespaces import USER_MODULE, namespaces
from bench.engine.python.packages import FRAMEWORKS, package_of, top_level
from bench.engine.task import Question
from bench.errors import BenchError, SuiteError, suggest
from bench.suites.python.definition import Definition
from bench.suites.python.description import describe


def answer(question: Question) -> bytes:
    """The Description, pickled. Raises SuiteError."""
    path = question.path
    namespaces().project.add(question.checkouts)
    try:
        with namespaces().inside(path):
            found = {
                name: each for name, each in vars(namespaces().module(path)).items() if isinstance(each, Definition)
            }
            variable = _chosen(question, found)
            with _own_modules_by_value():
                return pickle.dumps(describe(found[variable], path, variable))
    except BenchError as error:
        raise SuiteError(str(error)) from None
    except (Exception, SystemExit) as error:
        raise SuiteError(f"{path.name} cannot be loaded: {describe_error(error, path)}") from None


def _chosen(question: Question, found: dict[str, Definition]) -> str:
    name, variable = question.path.name, question.variable
    distinct = list({id(each): each_name for each_name, each in reversed(found.items())}.values())[::-1]
    stopped = " It was read up to where it runs a suite: put that under `if __name__ == '__main__':`."
    hint = stopped if namespaces().stopped(question.path) else ""
    if variable and variable not in found:
        raise SuiteError(f"{name} has no suite '{variable}'. {suggest(variable, distinct)}{hint}")
    if not distinct:
        raise SuiteError(f"{name} holds no suite. Mark a set-up function with @bench.suite.{hint}")
    if not variable and len(distinct) > 1:
        raise SuiteError(f"{name} holds several suites. Name one: {', '.join(f'{name}:{each}' for each in distinct)}.")
    return variable or distinct[0]


@contextmanager
def _own_modules_by_value() -> Iterator[None]:
    """The process that reads the description cannot import them."""
    import cloudpickle

    own = [
        module
        for name, module in list(sys.modules.items())
        if isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
        and top_level(name) not in (*FRAMEWORKS, "bench", "__main__")
        and module.__name__ == name
        and (name.startswith(USER_MODULE) or package_of(file) is None)
    ]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)
