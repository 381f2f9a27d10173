"""The random generators that Python code uses without naming one."""

import hashlib
import os
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np


def seed_of(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8])


@contextmanager
def kept_generators(seed: int | None = None) -> Iterator[None]:
    """Afterwards they are as they were before. Within, they start from `seed` if there is one."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        if seed is not None or "numpy.random" in sys.modules:
            stack.callback(np.random.set_state, np.random.get_state())
        if torch := sys.modules.get("torch"):
            on_gpu = torch.cuda.is_initialized() or (seed is not None and torch.cuda.is_available())
            stack.enter_context(torch.random.fork_rng([torch.cuda.current_device()] if on_gpu else []))
        # CuPy's generators cannot be copied, so they are set aside.
        held = getattr(sys.modules.get("cupy.random._generator"), "_random_states", {})
        stack.callback(held.update, dict(held))
        stack.callback(held.clear)
        held.clear()
        if seed is not None:
            _seed(seed % 2**32, stack)
        yield


def _seed(seed: int, stack: ExitStack) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
        if torch.cuda.is_available():
            torch.cuda.manual_seed(seed)
    # CuPy reads this when it makes a generator, which takes too long to do for code that draws nothing from it.
    stack.callback(os.environ.update, {name: os.environ[name] for name in os.environ.keys() & {"CUPY_SEED"}})
    stack.callback(os.environ.pop, "CUPY_SEED", None)
    os.environ["CUPY_SEED"] = str(seed)
