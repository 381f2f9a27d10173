from itertools import count

import pytest

from bench.runner.options import Options
from bench.runner.progress import quietly
from bench.runner.searching import Searching
from bench.store.reader import load_run
from bench.workflows.run import run_on
from tests.tuning.suites import Card


@pytest.fixture
def tune(project, tmp_path):
    """Searches the project's s.yaml on scripted cards, and gives the run. `tune.path` is its file."""
    numbers = count()

    def tune(budget=None, seed=0, objective=None, cards=None, observe=quietly, resume=None, **others):
        tune.path = resume or tmp_path / f"{next(numbers)}.jsonl"
        searching = Searching.of(budget, seed, objective)
        options = Options(out=None if resume else tune.path, resume=resume, searching=searching, **others)
        run_on(cards or [Card()], [project.folder / "s.yaml"], options, observe)
        return load_run(tune.path)

    return tune
