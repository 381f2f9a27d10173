"""Text that remembers where it was written, so that every later complaint can point there."""

from pathlib import Path
from typing import Self

from bench.errors import BenchError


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

    def error(self, message: str) -> BenchError:
        return BenchError(f"{self.origin}: {message}".rstrip())


Tree = Text | list["Tree"] | dict[Text, "Tree"] | None


def split_commas(text: Text) -> list[Text]:
    """The parts between the commas that stand outside all brackets."""
    whole: list[str] = []
    for part in text.split(","):
        if whole and is_open(whole[-1]):
            whole[-1] += "," + part
        else:
            whole.append(part)
    return [text.like(part.strip()) for part in whole]


def is_open(text: str) -> bool:
    return text.count("(") + text.count("[") > text.count(")") + text.count("]")
