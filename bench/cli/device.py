from typing import Annotated

import typer

from bench.cli.options import Index
from bench.hardware.cards import named_gpu


def device(
    gpu: Annotated[str | None, typer.Option(metavar="NAME", help="Show a card from the table instead.")] = None,
    index: Index = 0,
) -> None:
    """Show a card's limits, and measure its ceilings."""
    from bench.cli.console import progress_bar, say, show
    from bench.report.card import card_view

    if gpu:
        show(card_view(named_gpu(gpu), {}))
        return

    from bench.devices.choice import Target
    from bench.workflows.device import survey

    with progress_bar() as observe:
        conditions, ceilings, failed = survey(Target(index), observe)

    show(card_view(conditions.gpu, ceilings))
    if conditions.other_processes:
        say("Another process is using the GPU, so these ceilings may be low, and were not cached.")
    for result in failed:
        say(f"The probe {result.kernel} failed ({result.status}): {result.reason}")
    raise typer.Exit(1 if failed else 0)
