"""File names made from users' text."""

import re

from bench.model.records import Header


def file_stem(text: str) -> str:
    """A name that stays in its folder."""
    return re.sub(r"[^\w-]+", "_", text).strip("_-")[:60] or "unnamed"


def run_name(header: Header) -> str:
    started = re.sub(r"[^\dT]", "", header.started[:19]).replace("T", "-")
    return f"{file_stem(header.suite.name)}-{started}-{file_stem(header.id)[:6]}"
