"""Which of a set-up's tensors are plain draws on which nothing else depends, and so may be given other values."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from bench.engine.views import leaves

DRAWING = frozenset({"rand", "randn", "rand_like", "randn_like", "uniform_", "normal_"})
# With no second tensor, these give values that are as free as their argument's. So does any view.
KEEPING = frozenset(
    {"to", "cuda", "type", "half", "bfloat16", "float", "double", "contiguous", "clone", "reshape", "requires_grad_"}
    | {f"{name}{suffix}" for name in ("add", "sub", "mul", "div") for suffix in ("", "_")}
)
# These look at a tensor's shape and type only. `__get__` reads an attribute.
ASKING = frozenset({"__get__", "__len__", "size", "stride", "dim", "numel", "element_size", "is_contiguous"})


@dataclass(eq=False)
class Draw:
    """It is `used` once something has been computed from it, or its values have been changed."""

    used: bool = False


class Draws:
    def __init__(self) -> None:
        self._by_storage: WeakKeyDictionary[Any, Draw] = WeakKeyDictionary()

    def of(self, value: Any) -> Draw | None:
        return self._by_storage.get(storage) if (storage := _storage(value)) is not None else None

    @contextmanager
    def watching(self) -> Iterator[None]:
        torch: Any = sys.modules.get("torch")
        if not torch:
            yield
            return
        note = self._note

        class Watcher(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
            def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
                result = function(*args, **(kwargs or {}))
                if not torch.compiler.is_compiling():
                    tensors = [each for each in leaves([args, kwargs or {}]) if isinstance(each, torch.Tensor)]
                    note(getattr(function, "__name__", ""), tensors, result)
                return result

        with Watcher():
            yield

    def _note(self, name: str, tensors: list[Any], result: Any) -> None:
        draws, storage = [draw for draw in map(self.of, tensors) if draw], _storage(result)
        if name in DRAWING and storage is not None:
            self._by_storage[storage] = Draw()
        elif draws and len(tensors) == 1 and storage is not None and name in KEEPING:
            self._by_storage[storage] = draws[0]
        elif not (name in ASKING or name.endswith("_like") or name.startswith("new_")):
            in_place = name.endswith("_") and name != "__getitem__"
            for draw in draws:
                draw.used |= in_place or draw is not self.of(result)


def _storage(value: Any) -> Any:
    torch = sys.modules.get("torch")
    plain = torch and type(value) in (torch.Tensor, torch.nn.Parameter) and value.layout == torch.strided
    return value.untyped_storage() if plain else None
