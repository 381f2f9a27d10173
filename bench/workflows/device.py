"""What a card can do."""

from bench.devices.choice import Target
from bench.model.records import Ceiling, Conditions, Result
from bench.runner.ceilings import ALL_NAMES, measure_ceilings
from bench.runner.progress import Observer, quietly
from bench.runner.runner import Runner
from bench.runner.supervisor import Supervisor


def survey(target: Target, observe: Observer = quietly) -> tuple[Conditions, dict[str, Ceiling], list[Result]]:
    """Measures every ceiling afresh. Also gives the probes that failed."""
    with Supervisor(target) as supervisor, Runner(supervisor) as runner:
        ceilings, failed = measure_ceilings(runner, ALL_NAMES, observe)
        return supervisor.conditions, ceilings, failed
