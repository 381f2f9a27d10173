"""What `@bench.suite` collects. Importing this loads nothing heavy."""

import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any, TypeVar

from bench.model.records import Value
from bench.model.text import Text

UserFunction = TypeVar("UserFunction", bound=Callable[..., Any])
# Stands for the file of a suite that was typed into a notebook or a prompt.
NO_FILE = "notebook"


@dataclass(frozen=True)
class Entry:
    """A set-up function or a kernel, with its options. A CUDA kernel has no `function`."""

    name: Text
    function: Callable[..., Any] | None
    options: Mapping[str, Any] = field(default_factory=dict)


def _caller() -> FrameType:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "bench":
        frame = frame.f_back
    return frame


def _placed(name: str) -> Text:
    """With the place in the user's code that is adding to a suite."""
    frame = _caller()
    file = Path(frame.f_code.co_filename)
    return Text(name, f"{file.name}:{frame.f_lineno}", file.resolve().parent if _has_file(frame) else Path.cwd())


def _has_file(frame: FrameType) -> bool:
    return frame.f_globals.get("__file__") is not None and Path(frame.f_code.co_filename).is_file()


class Definition:
    """`objects` has, for each param, the values that stand in a run file under another name, such as a dtype."""

    def __init__(self, set_up: Callable[..., Any], options: Mapping[str, Any]) -> None:
        frame = _caller()
        self.file = Path(frame.f_code.co_filename).resolve() if _has_file(frame) else None
        self.set_up = Entry(_placed(getattr(set_up, "__name__", "suite")), set_up, options)
        self.kernels: dict[str, Entry] = {}
        self.reference_name: str | None = None
        self.objects: dict[str, dict[Value, Any]] = {}
        self.described = False

    def __call__(self, *args: Any, **params: Any) -> Any:
        """One problem's inputs."""
        return self.function("")(*args, **params)

    def real(self, values: Iterable[tuple[str, Value]]) -> dict[str, Any]:
        """Params as the user has given them."""
        if not self.described:
            from bench.suites.python.description import describe

            describe(self, self.file, "")
        return {name: self.objects.get(name, {}).get(value, value) for name, value in values}

    def function(self, name: str) -> Callable[..., Any]:
        """A kernel's, or with no name the set-up function."""
        function = (self.kernels[name] if name else self.set_up).function
        assert function
        return function

    def kernel(self, subject: Any = None, /, **options: Any) -> Any:
        """A decorator, bare or with a name and options. With `source` or `steps` it adds a CUDA kernel at once."""
        if options.keys() & {"source", "steps"}:
            if not isinstance(subject, str):
                raise _placed("").error('a CUDA kernel needs a name, as in kernel("mine", source="mine.cu", ...).')
            self._add(subject, None, options)
            return None
        return self._decorator(subject, options, reference=False)

    def reference(self, subject: Any = None, /, **options: Any) -> Any:
        """As `kernel`, for the function that says what is right. It is also timed, as the baseline."""
        return self._decorator(subject, options, reference=True)

    def _decorator(self, subject: Any, options: Mapping[str, Any], reference: bool) -> Any:
        def add(function: UserFunction) -> UserFunction:
            name = subject if isinstance(subject, str) else getattr(function, "__name__", "<lambda>")
            if name == "<lambda>":
                raise _placed("").error('this function has no name. Give it one, as in kernel("mine")(function).')
            if reference and self.file and self.reference_name:
                raise _placed("").error(f"a suite has one reference, and that is '{self.reference_name}'.")
            self._add(name, function, options)
            self.reference_name = name if reference else self.reference_name
            return function

        return add(subject) if callable(subject) else add

    def _add(self, name: str, function: Callable[..., Any] | None, options: Mapping[str, Any]) -> None:
        """A notebook's cell may be run again, and then replaces its kernel."""
        entry = Entry(_placed(name), function, options)
        if name in self.kernels and self.file and _has_file(_caller()):
            raise entry.name.error(f"'{name}' is given twice; it is first at {self.kernels[name].name.origin}.")
        self.kernels[name] = entry
