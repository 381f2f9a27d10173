"""Keeps this machine's folders, and so its user's name, out of run files."""

import os
import re
from typing import Any

_PATH_START = re.compile(r"(?:(?<![\w.)\]/~])|(?<=-I))/(?=[^\s/])")


def without_paths(value: Any) -> Any:
    """A JSON value in which each absolute path has lost the folders that exist here."""
    if isinstance(value, dict):
        return {key: without_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_paths(item) for item in value]
    if not isinstance(value, str) or "/" not in value:
        return value
    value = re.sub(rf"{re.escape(os.path.expanduser('~'))}(?![\w/])", "~", value)  # noqa: PTH111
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
