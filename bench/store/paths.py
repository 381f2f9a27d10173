"""Keeps this machine's folders, and so its user's name, out of the messages that a run file stores."""

import os
import re

_PATH_START = re.compile(r"(?:(?<![\w.)\]/~])|(?<=-I))/(?=[^\s/])")


def without_paths(value: str) -> str:
    """A compiler's or an exception's text, in which each absolute path has lost the folders that exist here."""
    if len(home := os.path.expanduser("~")) > 1:  # noqa: PTH111
        value = re.sub(rf"{re.escape(home)}(?![\w/])", "~", value)
    kept, position = [], 0
    for start in (match.start() for match in _PATH_START.finditer(value)):
        if start < position:
            continue
        end = start
        # Asking the file system is what tells `a /b/ c` from a path, and finds the end of one with spaces in it.
        while (slash := value.find("/", end + 1)) > 0 and os.path.isdir(value[start:slash]):  # noqa: PTH112
            end = slash
        kept.append(value[position:start])
        position = end + (end > start)
    return "".join(kept) + value[position:]
