"""Adding one run's records to another."""

from dataclasses import replace
from pathlib import Path

from bench.model.records import Dropped
from bench.model.run import Run
from bench.store.reader import load_run
from bench.store.writer import open_run


def append_run(path: Path, run: Run) -> bool:
    """The file may not exist yet. False if it is of another GPU model or kind of run, and is left as it was."""
    earlier = load_run(path) if path.exists() else None
    if earlier and (run.gpu.name, run.timed) != (earlier.gpu.name, earlier.timed):
        return False
    first = earlier.next_segment_index if earlier else 0
    changed = run.suite if earlier and earlier.suite != run.suite else None
    with open_run(path, resume=bool(earlier)) as writer:
        writer.begin(None if earlier else run.header)
        for segment in run.segments:
            writer.append(replace(segment, index=first + segment.index, suite=changed))
        for name in run.ceilings.keys() - (earlier.ceilings if earlier else {}).keys():
            writer.append(run.ceilings[name])
        for result in run.results:
            writer.append(replace(result, segment=first + result.segment))
        for record in filter(None, (*run.traces.values(), run.tuning, *run.winners.values())):
            writer.append(record)
        for key in sorted(run.dropped):
            writer.append(Dropped(key=key))
    return True
