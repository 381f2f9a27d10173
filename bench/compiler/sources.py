"""One run's view of the user's files. Each is read once, so that a run sees one state of it, and the next any edit."""

import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# Changes whenever a file is saved: its inode, when that last changed, and its size. None if there is no such file.
Stamp = tuple[int, int, int] | None

# Files are stamped by a clock that may be a scheduler's tick behind the real one.
TICK_NS = 20_000_000


def stamp_of(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size


def file_digest(path: Path) -> str:
    """Empty for a file that cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


@dataclass(frozen=True)
class Reading:
    stamp: Stamp
    digest: str
    time_ns: int

    @classmethod
    def of(cls, path: Path) -> "Reading":
        return cls(stamp_of(path), file_digest(path), time.time_ns())


class Sources:
    def __init__(self) -> None:
        self._texts: dict[Path, bytes] = {}
        self._readings: dict[Path, Reading] = {}

    @property
    def paths(self) -> set[Path]:
        """All that have been looked at."""
        return {*self._texts, *self._readings}

    def read(self, path: Path) -> bytes:
        if path not in self._texts:
            self._texts.setdefault(path, path.read_bytes())
        return self._texts[path]

    def digest(self, path: Path) -> str:
        return self._reading(path).digest

    def steady_since(self, path: Path, started_ns: int) -> bool:
        """Whether a file has held what `digest` says ever since then, so that a compiler must have read just that."""
        first = self._reading(path)
        if stamp_of(path) == first.stamp:
            return first.time_ns <= started_ns or not first.stamp or first.stamp[1] < started_ns - TICK_NS
        if (again := Reading.of(path)).digest == first.digest:
            self._readings[path] = again  # It was saved unchanged, or put back, so another try may do.
        return False

    def _reading(self, path: Path) -> Reading:
        return self._readings.get(path) or self._readings.setdefault(path, Reading.of(path))
