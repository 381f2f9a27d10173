"""A history: a plain folder of run files. Files only ever appear, whole, so jobs can share it with no lock."""

import json
import uuid
from collections.abc import Collection
from pathlib import Path

from bench.errors import BenchError
from bench.model.run import Run
from bench.store.names import file_stem, run_name


def incoming(folder: Path) -> Path:
    """Where a night is measured. A hidden folder is no part of the history."""
    return folder / ".incoming" / f"{uuid.uuid4().hex}.jsonl"


def folder_for(folder: Path, run: Run) -> Path:
    return folder / file_stem(run.suite.name) / file_stem(run.gpu.name)


def add(folder: Path, draft: Path, run: Run) -> Path:
    folder_for(folder, run).mkdir(parents=True, exist_ok=True)
    return draft.rename(folder_for(folder, run) / f"{run_name(run.header)}.jsonl")


def run_files(folder: Path) -> list[Path]:
    """Oldest first."""
    visible = (p for p in folder.rglob("*.jsonl") if not any(part[0] == "." for part in p.relative_to(folder).parts))
    return sorted(visible, key=lambda path: (_started(path), path))


def _started(path: Path) -> str:
    with path.open("rb") as file:
        try:
            return str(json.loads(file.readline())["started"])
        except (ValueError, LookupError, TypeError, RecursionError):
            return ""  # Loading it will say what is wrong.


def accepted(run_file: Path) -> set[str]:
    marker = run_file.with_suffix(".accepted")
    try:
        return set(json.loads(marker.read_bytes())) if marker.exists() else set()
    except (ValueError, TypeError, RecursionError):
        raise BenchError(f"{marker}: not a list of keys. Delete it, and accept again.") from None


def accept(run_file: Path, keys: Collection[str]) -> None:
    draft = run_file.with_name(f".{uuid.uuid4().hex}")
    draft.write_text(json.dumps(sorted({*accepted(run_file), *keys}), indent=1))
    draft.replace(run_file.with_suffix(".accepted"))
