"""The command that runs one point of a run again."""

import json
import re
import shlex

from bench.model.point import point_id
from bench.model.records import Result, Run


def _in_yaml(text: str) -> str:
    return text if re.fullmatch(r"-?\w[\w.]*", text) else json.dumps(text, ensure_ascii=False)


def command_for(run: Run, result: Result, verb: str, *options: str, suite: str | None = None) -> str:
    settings, chosen = [*run.suite.settings], ["--point", point_id(result.key)]
    if run.tuning:
        # Finding an id takes a walk through the sweep, which may be far too long.
        values = {axis: text for axis, text in result.written.items() if axis in run.suite.axes}
        named = {"kernel": result.kernel, **values, "cache": result.cache}
        chosen = []
        settings += [f"{axis}={_in_yaml(text)}" for axis, text in named.items()]
    words = [word for setting in settings for word in ("--set", setting)]
    return shlex.join(["bench", verb, suite or run.header.file or run.suite.name, *words, *chosen, *options])
