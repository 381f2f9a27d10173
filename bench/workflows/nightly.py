"""One night: run, judge, measure suspects again, and add to the history."""

from dataclasses import replace
from pathlib import Path

from bench.analysis.history import History
from bench.analysis.verdicts import require_timings
from bench.devices.choice import Target
from bench.model.point import point_id
from bench.runner.options import Options
from bench.runner.progress import Observer, quietly
from bench.store import history
from bench.store.reader import load_run
from bench.workflows.history import replay
from bench.workflows.run import run_suites

# A point is red only if it is so in this many more processes too.
CONFIRMATIONS = 2
# These may be a matter of luck. A wrong result never is.
SUSPECT_STATUSES = ("ok", "skipped", "timeout")


def run_night(
    suite: str | Path, folder: Path, target: Target, options: Options, floor: float, observe: Observer = quietly
) -> History:
    (draft,) = run_suites([suite], [target], replace(options, out=history.incoming(folder)), observe)
    run = require_timings(load_run(draft), draft)
    earlier = replay(history.run_files(history.folder_for(folder, run)), floor)
    nights, _ = earlier.get((run.suite.name, run.gpu.name), (History(floor), None))
    for _ in range(CONFIRMATIONS):
        suspects = [
            point_id(key)
            for key, (result, row) in nights.judge(run).items()
            if row["verdict"] in ("slower", "broken", "incomparable") and result.status in SUSPECT_STATUSES
        ]
        if not suspects:
            break
        run_suites([suite], [target], replace(options, resume=draft, points=suspects, again=True), observe)
        run = load_run(draft)
    history.add(folder, draft, run)
    nights.add(run)
    return nights
