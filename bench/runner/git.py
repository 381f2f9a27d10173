"""What bench asks of git. Nothing here changes a repository, its index or its working tree."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.errors import BenchError

# A hook sets these for its own repository, and they would override the folder that is asked about.
LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")
SETTINGS = (f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "core.splitIndex=false", "index.sparse=false")
SHALLOW = "This clone is shallow: run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`."


class GitError(BenchError):
    """A repository or a revision cannot be had."""


def git(folder: Path, *arguments: str, variables: Mapping[str, str] | None = None, limit_s: float | None = None) -> str:
    environment = {name: value for name, value in os.environ.items() if name not in LOCATIONS} | dict(variables or {})
    command = ["git", "-C", str(folder), "--no-optional-locks", *(f for each in SETTINGS for f in ("-c", each))]
    try:
        done = subprocess.run(
            [*command, *arguments], stdin=subprocess.DEVNULL, capture_output=True, env=environment, timeout=limit_s
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitError(f"git could not be run: {error}") from None
    if done.returncode:
        raise GitError(f"git says: {done.stderr.decode(errors='replace').strip().removeprefix('fatal: ')}")
    return os.fsdecode(done.stdout).removesuffix("\n")


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def holding(cls, file: Path) -> "Repository":
        try:
            return cls(Path(git(file.parent, "rev-parse", "--show-toplevel")).resolve())
        except GitError as error:
            raise GitError(f"{file.name} is in no git repository that can be read; {error}") from None

    def commit(self, revision: str) -> str:
        try:
            # In two steps, because a revision such as :/text would take the suffix for a part of itself.
            named = git(self.root, "rev-parse", "--verify", "--quiet", "--end-of-options", revision)
            return git(self.root, "rev-parse", "--verify", "--quiet", f"{named.removeprefix('^')}^{{commit}}")
        except GitError:
            shallow = git(self.root, "rev-parse", "--is-shallow-repository") == "true"
            remedy = SHALLOW if shallow else "Name one commit, branch or tag, and fetch it first if it is a remote's."
            raise GitError(f"the repository {self.root} has no revision '{revision}'. {remedy}") from None

    def commits_after(self, good: str, last: str) -> list[str]:
        """Oldest first, along first parents: a branch's own commits may lack a gain that `good` has."""
        return git(self.root, "rev-list", "--first-parent", "--ancestry-path", "--reverse", f"{good}..{last}").split()

    def subject(self, commit: str) -> str:
        subject = git(self.root, "log", "-1", "--no-show-signature", "--format=%s", commit)
        return subject.encode(errors="replace").decode()
