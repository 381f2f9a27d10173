"""A suite in the working tree, against the same suite at a git revision."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.errors import BenchError
from bench.model.records import short_commit
from bench.runner.checkouts import checked_out
from bench.runner.executor import Executor
from bench.runner.git import GitError, Repository
from bench.runner.options import Options
from bench.runner.pairing import Pairing, Revision
from bench.runner.progress import Observer, quietly
from bench.runner.recording import recording
from bench.runner.runner import Runner
from bench.runner.sides import own_path
from bench.suites.load import SuiteFile, suite_file
from bench.suites.python.load import PythonFile
from bench.workflows.run import load_suites, space_on


def compare_against(
    name: str | Path, revision: str, executor: Executor, options: Options, floor: float, observe: Observer = quietly
) -> Path:
    """The run file, which holds both sides."""
    (suite,) = load_suites([name], options)
    repository = Repository.holding(suite.files[0])
    commit = repository.commit(revision)
    with suite_at(commit, repository, suite, executor) as base:
        new = Revision(space_on(executor, suite))
        with Runner(executor) as runner, recording(runner, new.space, options, observe, commit, floor) as opened:
            opened.compare(Pairing(runner, new, base, floor))
    return opened.path


@contextmanager
def suite_at(commit: str, repository: Repository, suite: SuiteFile, executor: Executor) -> Iterator[Revision]:
    """A suite as a commit has it, with today's --set options. Raises GitError if it has none that can be run."""
    with checked_out(repository, commit) as checkout:
        file, short = checkout.counterpart(suite.files[0]), short_commit(commit)
        if not file.is_file():
            name = file.relative_to(checkout.folder)
            raise GitError(f"{name} does not exist at {short}, so there is nothing to compare it with.")
        try:
            python = isinstance(suite, PythonFile) and replace(suite, path=file)
            then = python or suite_file(file, suite.settings, partial(own_path, checkout))
            space = space_on(executor, then, (checkout,))
        except BenchError as error:
            said = str(error).replace(f"{checkout.folder}/", "")
            raise GitError(f"the suite cannot be run at {short}: {said} {checkout.lacking_note}".rstrip()) from None
        yield Revision(space, checkout)
