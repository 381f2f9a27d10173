"""What a card can do."""

from bench.devices.choice import Target
from bench.records import Ceiling, Conditions, Result
from bench.runner.points import Runner
from bench.runner.supervisor import Supervisor
from bench.workflows.ceilings import ALL_NAMES, measure_ceilings
from bench.workflows.progress import Observer, quietly


def survey(target: Target, observe: Observer = quietly) -> tuple[Conditions, dict[str, Ceiling], list[Result]]:
    """Measures every ceiling afresh. Also gives the probes that failed."""
    with Supervisor(target) as supervisor, Runner(supervisor) as runner:
        ceilings, failed = measure_ceilings(runner, ALL_NAMES, observe)
        return supervisor.conditions, ceilings, failed
