"""A space run into a run file: which points, their ceilings, and each record as it comes."""

import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from bench.engine.task import Task
from bench.errors import SuiteError
from bench.model.point import Point
from bench.model.records import Bisection, Conditions, Dropped, Pair, Result, Tuning, Winner
from bench.model.space import Space, by_problem
from bench.runner.ceilings import ceilings_for, needed_by
from bench.runner.emit import emit_code
from bench.runner.options import Options, chosen_points
from bench.runner.pairing import Pairing
from bench.runner.progress import Observer, Progress
from bench.runner.resuming import EarlierRun
from bench.runner.runner import LOOK_AHEAD, Adjust, Finished, Points, Runner, as_it_is
from bench.runner.segments import Segments
from bench.runner.traces import trace_points
from bench.store.names import run_name
from bench.store.reader import load_run
from bench.store.writer import RunWriter, new_header, open_run


class Recording:
    """An open run file. `measure` takes any points of the space, and may be called any number of times."""

    def __init__(
        self,
        runner: Runner,
        space: Space,
        options: Options,
        writer: RunWriter,
        earlier: EarlierRun | None,
        observe: Observer,
    ) -> None:
        self.path = writer.path
        self.earlier = earlier
        self._runner = runner
        self._space = space
        self._options = options
        self._writer = writer
        self._observe = observe
        self._storing = threading.Lock()
        resumed = earlier.run if earlier and options.resume else None
        self._segments = Segments(writer, space, resumed)
        self.ceilings = dict(resumed.ceilings) if resumed else {}
        self._asked_for: set[str] = set()
        self._untried = not earlier and not (options.shard and options.shard[0])
        if not resumed or resumed.suite != space.info:
            self._segments.index(runner.conditions)

    def measure(self, points: Iterable[Point]) -> Generator[Finished, None, None]:
        """Each point once it is in the file. A mistake that the run's very first point shows refuses the suite."""
        points = iter(points)
        first = list(islice(points, LOOK_AHEAD))
        self.add_ceilings(needed_by(first), first)
        needed: set[str] = set()
        stored = self.earlier.current if self.earlier else lambda _: None
        with closing(self._runner.results(self._space, chain(first, points), stored, adjust=self._asked)) as results:
            for finished in results:
                result, conditions = finished.result, finished.conditions
                if self._untried and result.key == first[0].key and result.status == "invalid":
                    raise SuiteError(result.reason)
                if conditions:
                    self.store(result, conditions)
                needed |= needed_by([finished.point, result])
                yield finished
        self._untried = False
        self.add_ceilings(needed - needed_by(first), [])

    def measure_on(self, card: int, points: Points, adjust: Adjust = as_it_is) -> Generator[Finished, None, None]:
        """As `measure`, for a caller that sees to resuming and ceilings itself. Each card may have a thread."""
        for finished in self._runner.results(self._space, points, card=card, adjust=lambda t: adjust(self._asked(t))):
            assert finished.conditions
            self.store(finished.result, finished.conditions)
            yield finished

    def store(self, result: Result, conditions: Conditions) -> None:
        with self._storing:
            self._writer.append(replace(result, segment=self._segments.index(conditions)))

    def _asked(self, task: Task) -> Task:
        return replace(task, energy=True) if self._options.energy else task

    def sweep(self) -> Generator[Finished, None, None]:
        """Measure all that the options choose, and then add the traces and the code that they ask for."""
        space, options, earlier = self._space, self._options, self.earlier
        points = chosen_points(space, options.points)
        if earlier and not options.points:
            points = earlier.with_others(points)
        if options.shard:
            index, count = options.shard
            points = chain.from_iterable(islice(by_problem(space, points), index, None, count))
        total, kept = len(options.points) or space.most_points(), []
        self._observe(Progress(space.info.name, 0, total, self.path))
        with closing(self.measure(points)) as results:
            for done, finished in enumerate(results, 1):
                self._observe(Progress(space.info.name, done, max(done, total), self.path))
                if options.trace or options.emit:
                    kept.append(finished.point)
                yield finished
        for key in earlier.dropped if earlier else ():
            self._writer.append(Dropped(key=key))
        if options.trace and not self._runner.emulating:
            self.trace(kept)
        if options.emit:
            emit_code(self._runner, kept, options.emit, self.path)

    def compare(self, pairing: Pairing) -> None:
        """Pair all that the options choose. The working tree's side is also stored as an ordinary point."""
        space, chosen = self._space, self._options.points
        points, total = chosen_points(space, chosen), len(chosen) or space.most_points()
        first = list(islice(points, LOOK_AHEAD))
        self.add_ceilings(needed_by(first), first)
        for done, pair in enumerate(pairing.pairs(chain(first, points)), 1):
            placed = self._placed(pair)
            assert placed.after
            self._writer.append(placed.after)
            self._writer.append(placed)
            self._observe(Progress(space.info.name, done, max(done, total)))
        for pair in () if chosen else pairing.missing():
            self.add(pair)

    def add(self, record: Pair | Bisection | Tuning | Winner | Dropped) -> None:
        self._writer.append(self._placed(record) if isinstance(record, Pair) else record)

    def _placed(self, pair: Pair) -> Pair:
        segment = self._segments.index(self._runner.conditions)
        before, after = (side and replace(side, segment=segment) for side in (pair.before, pair.after))
        return replace(pair, before=before, after=after)

    def add_ceilings(self, names: set[str], next_up: list[Point]) -> None:
        if (missing := names - self._asked_for - self.ceilings.keys()) and not self._runner.emulating:
            self._asked_for |= missing
            for ceiling in ceilings_for(self._runner, missing, self._observe, next_up):
                if ceiling.name not in self.ceilings:
                    self._writer.append(ceiling)
                    self.ceilings[ceiling.name] = ceiling

    def trace(self, points: list[Point]) -> None:
        run = load_run(self.path)
        timed = {result.key: result for result in run.results if result.status == "ok" and result.key not in run.traces}
        pairs = [(point, timed[point.key]) for point in points if point.key in timed]
        for done, trace in enumerate(trace_points(self._runner, self._space, pairs), 1):
            self._writer.append(trace)
            self._observe(Progress("traces", done, len(pairs), self.path))


@contextmanager
def recording(
    runner: Runner,
    space: Space,
    options: Options,
    observe: Observer,
    against: str | None = None,
    floor: float | None = None,
) -> Iterator[Recording]:
    header = replace(new_header(space.info), against=against, floor=floor, file=options.file)
    path = options.resume or options.out or Path("results", f"{run_name(header)}.jsonl")
    done_in = options.resume or options.done_in
    earlier = EarlierRun(done_in, runner, space, options) if done_in else None
    with open_run(path, resume=bool(options.resume)) as writer:
        writer.begin(None if options.resume else header)
        yield Recording(runner, space, options, writer, earlier, observe)


def record(runner: Runner, space: Space, options: Options, observe: Observer) -> Path:
    """Run a whole sweep, and give its run file."""
    with recording(runner, space, options, observe) as opened:
        for _ in opened.sweep():
            pass
    return opened.path
