from itertools import count

import pytest

from bench.analysis.comparison import compare_revisions
from bench.devices.choice import Target
from bench.model.turns import FLOOR
from bench.runner.options import Options
from bench.runner.supervisor import Supervisor
from bench.workflows.against import compare_against
from bench.workflows.results import analyse
from tests.scripted import H100, ScriptedCard


@pytest.fixture
def against(project, tmp_path):
    """The table of verdicts, by kernel. `against.path` is the last run."""
    numbers = count()

    def against(revision="HEAD", executor=None, suite="s.yaml", settings=()):
        options = Options(settings, out=tmp_path / f"{next(numbers)}.jsonl")
        against.path = compare_against(project.folder / suite, revision, executor or ScriptedCard(), options, FLOOR)
        return compare_revisions(analyse(against.path)).set_index("kernel")

    return against


@pytest.fixture
def worker():
    """Started late, so that it has the test's environment and folder."""
    made = []
    yield lambda: made.append(Supervisor(Target(emulated=H100))) or made[-1]
    for each in made:
        each.close()
