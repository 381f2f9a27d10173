"""A commit's files in a folder of the cache, for as long as they are needed."""

import fcntl
import itertools
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bench.compiler.cache import cache_folder
from bench.engine.task import Checkout
from bench.runner.git import GitError, Repository, git

# A suite may name `../../cutlass/include`, so the folders beside the repository are reached from this far up.
MIRRORED_LEVELS = 2
# Of what git does not track, these serve every revision: data, and other repositories, which git lists as folders.
# What may have been built from the working tree's sources must not.
SHARED = (".npy", ".npz", ".pt", ".pth", ".safetensors", ".mtx", ".h5", ".parquet", ".csv", "/")
SUBMODULE_MODE = "160000"


@contextmanager
def checked_out(repository: Repository, commit: str) -> Iterator[Checkout]:
    with _slot() as slot:
        folder = _mirror(repository.root, slot)
        absent = _extract(_git_folder(repository.root), repository.root, commit, folder)
        lacking = tuple(str(submodule.relative_to(folder)) for submodule in absent)
        for name in git(repository.root, "ls-files", "-z", "--others").split("\0"):
            # A link in the revision may lead out of the checkout, where nothing is to be written.
            if name.endswith(SHARED) and (folder / name).parent.resolve().is_relative_to(folder):
                with suppress(OSError):  # The revision has a file of its own there.
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).symlink_to(repository.root / name)
        yield Checkout(commit, repository.root, folder, lacking)


@contextmanager
def _slot() -> Iterator[Path]:
    """The first folder that no other checkout is using. Binaries are cached by path, so the same few are reused."""
    (parent := cache_folder() / "revisions").mkdir(parents=True, exist_ok=True)
    for number in itertools.count():
        with (parent / f"{number}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                slot = parent / str(number)
                shutil.rmtree(slot, ignore_errors=True)  # A killed process leaves its files.
                slot.mkdir()
            except (BlockingIOError, FileExistsError):
                continue
            except OSError:  # This file system has no locks.
                slot = Path(tempfile.mkdtemp(dir=parent))
            try:
                yield slot
            finally:
                shutil.rmtree(slot, ignore_errors=True)
            return


def _mirror(root: Path, slot: Path) -> Path:
    """An empty folder in the place of `root`, among links to all that lies around it."""
    folder = slot / "tree"
    folder.mkdir()
    for inner in reversed([root, *root.parents][:-1][:MIRRORED_LEVELS]):
        with suppress(OSError):
            for neighbour in inner.parent.iterdir():
                if neighbour != inner:
                    (folder / neighbour.name).symlink_to(neighbour)
        (folder := folder / inner.name).mkdir()
    return folder


def _git_folder(tree: Path) -> Path:
    return Path(git(tree, "rev-parse", "--absolute-git-dir"))


def _extract(git_folder: Path, tree: Path, commit: str, folder: Path) -> Iterator[Path]:
    """Write a commit's files and its submodules', and give the folders of the submodules that could not be had.

    `git archive` would leave out what is marked export-ignore, so this checks out through an index of its own.
    """
    with tempfile.TemporaryDirectory() as scratch:
        variables = {"GIT_DIR": str(git_folder), "GIT_INDEX_FILE": f"{scratch}/index", "GIT_WORK_TREE": str(folder)}
        git(folder, "read-tree", commit, variables=variables)
        git(folder, "checkout-index", "--all", variables=variables)
        entries = git(folder, "ls-files", "--stage", "-z", variables=variables).split("\0")
    for details, _, name in (entry.partition("\t") for entry in entries if entry.startswith(SUBMODULE_MODE)):
        try:
            # One that the working tree has dropped is still kept by git, most likely under its path.
            kept = _git_folder(tree / name) if (tree / name / ".git").exists() else git_folder / "modules" / name
            yield from _extract(kept, tree / name, details.split()[1], folder / name)
        except GitError:
            yield folder / name
