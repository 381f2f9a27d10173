"""How a workflow tells its caller where it is."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Progress:
    """`path` is the run file that is being written, if any."""

    stage: str
    done: int
    total: int
    path: Path | None = None


Observer = Callable[[Progress], None]


def quietly(_: Progress) -> None:
    """The observer of a caller that does not ask."""
