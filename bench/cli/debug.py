"""`bench run --debug`."""

from collections.abc import Sequence

import typer

from bench.cli.console import say
from bench.devices.choice import Target
from bench.model.status import FAILURES
from bench.report.text import printable
from bench.runner.options import Options
from bench.workflows.debug import debug_suites


def debug_and_present(suites: Sequence[str], target: Target, options: Options) -> None:
    statuses = set()
    for name, outcome in debug_suites(suites, target, options):
        passed = "verified" if outcome.verified else "ran, unverified"
        passed += " on the CPU emulator" if target.emulated else ""
        verdict = passed if outcome.status == "untimed" else outcome.status
        print(printable(": ".join(filter(None, [name, verdict, outcome.reason]))), flush=True)
        statuses.add(outcome.status)
    ended = " A crash ends a debug run." if "crashed" in statuses and not target.emulated else ""
    say(f"Nothing was timed or saved.{ended}")
    raise typer.Exit(0 if "untimed" in statuses and statuses.isdisjoint(FAILURES) else 1)
