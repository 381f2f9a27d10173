"""One night: run, judge, look into the suspects, and add to the history."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from bench.analysis import verdicts
from bench.analysis.history import History, Judged
from bench.model.point import point_id
from bench.runner.executor import Executor
from bench.runner.options import Options
from bench.runner.progress import Observer, quietly
from bench.store import history
from bench.store.reader import load_run
from bench.workflows.confirming import Confirmation
from bench.workflows.history import replay
from bench.workflows.run import load_suites, run_on

# How often a point whose verdict may be luck is measured again, each time in a new process.
REPEATS = 2
# These may be a matter of luck. A wrong result never is.
CHANCE_STATUSES = ("ok", "skipped", "timeout")


@dataclass(frozen=True)
class Nightly:
    """`folder` holds the history. `passing_over` is told of each file in it that is no night."""

    folder: Path
    floor: float = verdicts.FLOOR
    bisecting_s: float = 600
    passing_over: Callable[[Path], object] = lambda _: None


def run_night(
    name: str | Path, executor: Executor, nightly: Nightly, options: Options, observe: Observer = quietly
) -> History:
    (suite,), draft = load_suites([name], options), history.incoming(nightly.folder)
    run_on([executor], [name], replace(options, out=draft), observe)
    run = verdicts.require_timings(load_run(draft), draft)
    earlier = replay(history.run_files(history.folder_for(nightly.folder, run)), nightly.floor, nightly.passing_over)
    nights, _ = earlier.get((run.suite.name, run.gpu.name), (History(nightly.floor), None))
    for _ in range(REPEATS):
        if not (again := [point_id(key) for key, judged in nights.judge(run).items() if _may_be_luck(judged, nights)]):
            break
        executor.restart()
        run_on([executor], [name], replace(options, resume=draft, points=again, again=True), observe)
        run = load_run(draft)
    run = Confirmation(suite, draft, nights, executor, observe).confirmed(run, nightly.bisecting_s)
    history.add(nightly.folder, draft, run)
    nights.add(run)
    return nights


def _may_be_luck(judged: Judged, nights: History) -> bool:
    """A gain that no change of code explains counts too, since later nights would be held to it."""
    verdict = judged.row["verdict"]
    unexplained = verdict == "faster" and judged.result.same_code(nights.expected[judged.result.key].good.result)
    return (unexplained or verdict in ("slower", "broken", "incomparable")) and judged.result.status in CHANCE_STATUSES
