"""Running points once each in this process, where printf, the driver's log and cuda-gdb can reach them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench.devices.choice import Target
from bench.engine.task import Outcome
from bench.runner.in_process import InProcess
from bench.runner.options import Options, chosen_points
from bench.runner.runner import Runner
from bench.workflows.run import load_suites, space_on


def debug_suites(names: Sequence[str | Path], target: Target, options: Options) -> Iterator[tuple[str, Outcome]]:
    """Each point's name and outcome. There is no timeout, and a crash ends the run: the CUDA context is lost."""
    suites = load_suites(names, options)
    os.environ["CUDA_LAUNCH_BLOCKING"] = "1"
    os.environ.setdefault("CUDA_LOG_FILE", "stderr")
    executor = InProcess(target)
    with Runner(executor) as runner:
        for space in [space_on(executor, suite) for suite in suites]:
            for point, outcome in runner.outcomes(space, chosen_points(space, options.points), "debug"):
                yield f"{point.kernel} {space.info.label(point.params, point.timing.cache)}".strip(), outcome
                if outcome.status == "crashed" and not runner.emulating:
                    return
