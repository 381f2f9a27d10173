"""The command that runs one point of a run again."""

import json
import re
import shlex
from collections.abc import Sequence

from bench.model.point import point_id
from bench.model.records import Result
from bench.model.run import Run


def _in_yaml(text: str) -> str:
    return text if re.fullmatch(r"-?\w[\w.]*", text) else json.dumps(text, ensure_ascii=False)


def selection(settings: Sequence[str], points: Sequence[str]) -> list[str]:
    """The command-line options that choose these points."""
    words = [word for setting in settings for word in ("--set", setting)]
    return words + [word for point in points for word in ("--point", point)]


def command_for(run: Run, result: Result, verb: str, *options: str, suite: str | None = None) -> str:
    settings, points = [*run.suite.settings], [point_id(result.key)]
    if run.tuning:
        # Finding an id takes a walk through the sweep, which may be far too long.
        values = {axis: text for axis, text in result.written.items() if axis in run.suite.axes}
        named = {"kernel": result.kernel, **values, "cache": result.cache}
        points = []
        settings += [f"{axis}={_in_yaml(text)}" for axis, text in named.items()]
    return shlex.join(
        ["bench", verb, suite or run.header.file or run.suite.name, *selection(settings, points), *options]
    )
