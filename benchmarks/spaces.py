"""A suite's points, for benchmarks that launch or pick them themselves."""

from collections.abc import Sequence
from pathlib import Path

from bench.hardware.cards import named_gpu
from bench.model.records import Gpu
from bench.suites.yaml.load import load_suite
from bench.suites.yaml.space import YamlSpace


def space_of(suite: Path, settings: Sequence[str] = (), gpu: Gpu | None = None) -> YamlSpace:
    return YamlSpace(load_suite(suite, settings), lambda: gpu or named_gpu("H100"))
