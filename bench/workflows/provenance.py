"""The segment that says where, when and from which commit points were measured."""

import platform
import subprocess
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from bench.records import Conditions, Segment, SuiteInfo
from bench.store.writer import now


def _git(folder: Path, *arguments: str) -> str | None:
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, text=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout.strip()


def _own_version() -> dict[str, str]:
    try:
        return {"bench": metadata.version("roofbench")}
    except metadata.PackageNotFoundError:
        return {}


def new_segment(index: int, conditions: Conditions, suite_folder: Path, changed: SuiteInfo | None) -> Segment:
    commit = _git(suite_folder, "rev-parse", "HEAD")
    edits = (
        _git(suite_folder, "--no-optional-locks", "status", "--porcelain", "--untracked-files=no") if commit else None
    )
    versions = _own_version() | {"python": platform.python_version()} | conditions.versions
    return Segment(
        **vars(replace(conditions, versions=versions)),
        index=index,
        started=now(),
        git_commit=commit,
        git_dirty=None if edits is None else bool(edits),
        suite=changed,
    )
