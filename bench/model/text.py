"""Text that remembers where it was written, so that every later complaint can point there."""

from pathlib import Path
from typing import Self

from bench.errors import SuiteError


class Text(str):
    """A scalar from a suite file or from the command line."""

    origin: str
    folder: Path

    def __new__(cls, value: str, origin: str = "", folder: Path = Path()) -> Self:
        text = super().__new__(cls, value)
        text.origin = origin
        text.folder = folder
        return text

    def like(self, value: str) -> "Text":
        """Other text from the same place."""
        return Text(value, self.origin, self.folder)

    def error(self, message: str) -> SuiteError:
        return SuiteError(f"{self.origin}: {message}".rstrip())
