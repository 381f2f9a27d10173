"""Mean power from NVML's energy counter, which a thread reads while the card works."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

POLL_S = 0.002
# The first update after a load starts covers some time before it, and the second its rise.
SETTLING_UPDATES = 2

# When the counter was seen to have changed, in seconds, and its new value in millijoules.
Update = tuple[float, int]


@contextmanager
def updates_of(counter: Callable[[], int | None]) -> Iterator[list[Update]]:
    """A list that grows by each update once the power has settled."""
    updates: list[Update] = []
    done = threading.Event()

    def poll() -> None:
        last, changes = counter(), 0
        while not done.wait(POLL_S):
            asked = time.perf_counter()
            if (now := counter()) is not None and now != last:
                last, changes = now, changes + 1
                if changes >= SETTLING_UPDATES:
                    updates.append(((asked + time.perf_counter()) / 2, now))

    (thread := threading.Thread(target=poll)).start()
    try:
        yield updates
    finally:
        done.set()
        thread.join()


def watts_of(updates: Sequence[Update]) -> float:
    """The slope through all of them, since each was seen a little late."""
    return statistics.linear_regression(*zip(*updates, strict=True)).slope / 1e3
