"""What can become of a point. docs/results.md describes each status."""

from typing import Literal, get_args

Failure = Literal["wrong_result", "out_of_bounds", "compile_error", "crashed", "timeout", "invalid"]
Status = Literal["ok", "brief", "untimed", "skipped", Failure]

FAILURES: tuple[Failure, ...] = get_args(Failure)


class PointError(Exception):
    """One point cannot be timed. The sweep goes on."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(status, reason)
        self.status: Status = status
        self.reason = reason
