"""Running points once each in this process, where printf, the driver's log and cuda-gdb can reach them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from bench.compiler.sources import Sources
from bench.devices.choice import Target, open_device
from bench.engine.points import Engine, Outcome
from bench.errors import PointError
from bench.runner.builds import Builds
from bench.runner.messages import Task
from bench.runner.worker import attempt
from bench.suite.load import load_suite
from bench.suite.sweep import Sweep
from bench.workflows.run import Options, chosen_points


def debug_suites(names: Sequence[str | Path], target: Target, options: Options) -> Iterator[tuple[str, Outcome]]:
    """Each point's name and outcome. There is no timeout, and a crash ends the run: the CUDA context is lost."""
    suites = [load_suite(name, options.settings) for name in names]
    os.environ["CUDA_LAUNCH_BLOCKING"] = "1"
    os.environ.setdefault("CUDA_LOG_FILE", "stderr")
    device = open_device(target)
    engine, builds = Engine(device, nullcontext), Builds(device.gpu, device.emulated, Sources())
    try:
        for sweep in [Sweep(suite, device.gpu) for suite in suites]:
            for point in chosen_points(sweep, options):
                try:
                    outcome = attempt(engine, Task(sweep.info.name, point, builds.binaries(point, "debug"), "debug"))
                except PointError as error:
                    outcome = Outcome(error.status, error.reason)
                yield (
                    " ".join(filter(None, [point.kernel, sweep.info.label(point.params, point.timing.cache)])),
                    outcome,
                )
                if outcome.status == "crashed" and not device.emulated:
                    return
    finally:
        builds.cancel()
