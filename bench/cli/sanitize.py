import shlex
from enum import StrEnum
from typing import Annotated

import typer

from bench.cli.options import Index, Points, Settings, Suite


class Tool(StrEnum):
    memcheck = "memcheck"
    racecheck = "racecheck"
    initcheck = "initcheck"
    synccheck = "synccheck"


def sanitize(
    suite: Suite,
    tools: Annotated[list[Tool] | None, typer.Option("--tool", help="May be repeated. Default: memcheck.")] = None,
    settings: Settings = None,
    points: Points = None,
    device: Index = 0,
) -> None:
    """Run every point once under compute-sanitizer."""
    from bench.analysis.commands import selection
    from bench.cli.console import progress_bar
    from bench.devices.choice import Target
    from bench.model.status import FAILURES
    from bench.report.text import printable
    from bench.runner.options import Options
    from bench.workflows.sanitize import sanitize_suite

    options, clean, failed = Options(settings or (), points=points or ()), 0, 0
    with progress_bar() as observe:
        checked = list(sanitize_suite(suite, tools or [Tool.memcheck], Target(device), options, observe))
    for each in checked:
        subject = f"{each.point.kernel} ({each.where})" if each.where else each.point.kernel
        lines = [
            f"{each.tool} {subject}: {fault.what} at {' and '.join(fault.places) or 'an unknown line'}"
            + (f" ({fault.count} reports)" if fault.count > 1 else "")
            for fault in each.faults
        ]
        if not lines and each.status != "untimed":
            lines = [f"{each.status} {subject}: {each.reason}"]
        if each.faults or each.status in FAILURES:
            chosen = selection(options.settings, [each.point.id])
            lines.append(f"  repeat: {shlex.join(['bench', 'sanitize', suite, '--tool', each.tool, *chosen])}")
            failed += 1
        clean += not lines
        for line in lines:
            print(printable(line))
    print(f"{len(checked)} checked: {clean} clean, {failed} faulty.")
    raise typer.Exit(1 if failed or not clean else 0)
