import textwrap
from itertools import count

import pytest

from bench.analysis.comparison import compare_revisions
from bench.devices.choice import Target
from bench.model.turns import FLOOR
from bench.runner.options import Options
from bench.runner.runner import Runner
from bench.runner.supervisor import Supervisor
from bench.suites.load import suite_file
from bench.workflows.against import compare_against
from bench.workflows.results import analyse
from bench.workflows.run import space_on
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


@pytest.fixture
def run(device, write):
    """`DEVICE` is where PyTorch's tensors are to be made."""

    def run(source, *settings, name="s.py", **files):
        for suffix, text in files.items():
            write(f"k.{suffix}", text)
        head = f"import bench, numpy as np; DEVICE = '{'cuda' if device.on_gpu else 'cpu'}'"
        path = write("s.py", head + textwrap.dedent(source))
        space = space_on(device.supervisor, suite_file(path.with_name(name), settings))
        with Runner(device.supervisor) as runner:
            return [each.result for each in runner.results(space, space.points())]

    return run
