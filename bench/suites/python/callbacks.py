"""A user's function of the params, where YAML has an expression."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from bench.model.records import Value


@dataclass(frozen=True, eq=False)
class Callback:
    """`objects` gives the real values of params. With an `axis`, this is one of the extents that it gives."""

    function: Callable[..., Any]
    objects: Mapping[str, Mapping[Value, Any]]
    axis: int | None = None

    def __call__(self, values: Mapping[str, Value]) -> Value:
        found = self.function(**{name: self.objects.get(name, {}).get(each, each) for name, each in values.items()})
        if self.axis is not None:
            found = (*(found if isinstance(found, tuple | list) else [found]), 1, 1)[self.axis]
        found = found.item() if hasattr(found, "item") else found
        if not isinstance(found, Real | str):
            raise TypeError(f"it gives {type(found).__name__}, where a number or a word belongs")
        return int(found) if isinstance(found, Integral) else found if isinstance(found, str) else float(found)

    def __reduce__(self) -> tuple[Any, ...]:
        """By value: only the worker imports the user's file."""
        import cloudpickle

        return _loaded, (cloudpickle.dumps((self.function, self.objects, self.axis)),)


def _loaded(data: bytes) -> Callback:
    import cloudpickle

    return Callback(*cloudpickle.loads(data))
