"""Build products on disk, a folder for each, named by a digest of all that went into it."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs

MANIFEST = "sizes"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def cache_folder() -> Path:
    return Path(os.environ.get("BENCH_CACHE") or platformdirs.user_cache_path("roofbench")).resolve()


def write_whole(path: Path, data: bytes) -> None:
    """A reader finds the old content or the new, and never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(data)
    Path(draft.name).replace(path)


def find(kind: str, key: str) -> Path | None:
    folder = cache_folder() / kind / key
    return folder if _is_whole(folder) else None


def store(kind: str, build: Callable[[Path], str]) -> Path:
    """`build` fills a folder and gives its key. It appears whole or not at all, so processes may race or be killed."""
    (parent := cache_folder() / kind).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as scratch:
        (draft := Path(scratch, "draft")).mkdir()
        folder = parent / build(draft)
        (draft / MANIFEST).write_text(_sizes(draft))
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
            if not _is_whole(folder):
                # File by file, the manifest last, so that a process which mends it too never finds one missing.
                for file in sorted(draft.iterdir(), key=lambda file: file.name == MANIFEST):
                    file.replace(folder / file.name)
    return folder


def cached(kind: str, key: str, build: Callable[[Path], object]) -> Path:
    """For a product whose key is known before it is built."""

    def keyed(folder: Path) -> str:
        build(folder)
        return key

    return find(kind, key) or store(kind, keyed)


def _sizes(folder: Path) -> str:
    return repr(sorted((file.name, file.stat().st_size) for file in folder.iterdir() if file.name != MANIFEST))


def _is_whole(folder: Path) -> bool:
    """A full disk or a power cut may have left a file short."""
    try:
        return (folder / MANIFEST).read_text() == _sizes(folder)
    except (OSError, ValueError):
        return False
