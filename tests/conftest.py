import importlib.util
import os
import subprocess
import sys
import textwrap
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from bench.devices.choice import Target, driver_installed
from bench.hardware.cards import named_gpu
from bench.runner.runner import Runner
from bench.runner.supervisor import Supervisor
from bench.store.reader import load_run
from bench.store.writer import open_run
from bench.suites.yaml.load import load_suite
from bench.workflows.run import space_on

ROOT = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")


@cache
def gpu_present():
    probe = [sys.executable, "-c", "import cupy; cupy.cuda.Device(0).synchronize()"]
    return driver_installed() and subprocess.run(probe, capture_output=True).returncode == 0


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that shared a card would disturb each other's times, so xdist gives them all to one process."""
    for item in items:
        if item.get_closest_marker("gpu"):
            item.add_marker(pytest.mark.xdist_group("gpu"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not gpu_present():
        pytest.skip("needs an NVIDIA GPU")
    if item.get_closest_marker("torch") and not importlib.util.find_spec("torch"):
        pytest.skip("needs PyTorch")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """One empty compile cache for the whole test run, shared between xdist's processes."""
    base = tmp_path_factory.getbasetemp()
    os.environ["BENCH_CACHE"] = str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache")


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    return write


class Harness:
    """Runs suites through a long-lived supervisor. `passing` is a right kernel's status on this device."""

    def __init__(self, supervisor, write):
        self.supervisor = supervisor
        self.write = write
        self.on_gpu = supervisor.target.emulated is None
        self.passing = "ok" if self.on_gpu else "untimed"

    def results(self, suite, settings=(), **files):
        for name, text in files.items():
            self.write(f"k.{name}", text)
        path = self.write("suite.yaml", suite) if isinstance(suite, str) and "\n" in suite else suite
        space = space_on(self.supervisor, load_suite(path, settings))
        with Runner(self.supervisor) as runner:
            return [each.result for each in runner.results(space, space.points())]

    def run(self, suite, settings=(), **files):
        """Results by kernel. `cu=` and `py=` are written as k.cu and k.py."""
        return {result.kernel: result for result in self.results(suite, settings, **files)}

    def assert_right(self, *results):
        """A point that is too large for the emulator is right if the smaller ones that stand in for it are."""
        assert results
        assert [(r.kernel, r.status, r.reason, r.verified or bool(r.checked_at)) for r in results] == [
            (r.kernel, self.passing, None, True) for r in results
        ]

    def assert_fails(self, result, status, *phrases):
        assert result.status == status, result.reason
        assert result.time_us is None
        for phrase in phrases:
            assert phrase in result.reason


@pytest.fixture(scope="session")
def emulator_supervisor():
    with Supervisor(Target(emulated=named_gpu("H100"))) as supervisor:
        yield supervisor


@pytest.fixture(scope="session")
def gpu_supervisor():
    with Supervisor(Target()) as supervisor:
        yield supervisor


@pytest.fixture
def emulator(emulator_supervisor, write):
    return Harness(emulator_supervisor, write)


@pytest.fixture
def gpu(gpu_supervisor, write):
    return Harness(gpu_supervisor, write)


@pytest.fixture(params=["emulator", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def cases():
    return ROOT / "tests/cases"


@pytest.fixture
def recorded():
    """A real H100 run, by name."""
    return lambda name: load_run(ROOT / "results/h100" / f"{name}.jsonl")


@pytest.fixture
def save(tmp_path):
    def save(run, name):
        with open_run(tmp_path / name, resume=False) as writer:
            for record in (run.header, *run.segments, *run.ceilings.values(), *run.results, *run.traces.values()):
                writer.append(record)
        return tmp_path / name

    return save


@pytest.fixture
def scaled():
    """A result whose times are all multiplied by a factor."""

    def scaled(result, factor):
        return replace(result, time_us=result.time_us * factor, samples_us=tuple(s * factor for s in result.samples_us))

    return scaled


@pytest.fixture
def command(tmp_path):
    """Runs `bench` as a user would, in an empty folder."""

    def command(*arguments, wait=True, env=None, **options):
        line = [sys.executable, "-m", "bench", *map(str, arguments)]
        path = os.pathsep.join([str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])])
        options |= {"cwd": tmp_path, "text": True, "env": os.environ | {"PYTHONPATH": path} | (env or {})}
        if wait:
            return subprocess.run(line, capture_output=True, timeout=300, **options)
        return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)

    return command


class Project:
    """A git repository."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments):
        settings = ("user.name=test", "user.email=test@example.invalid", "protocol.file.allow=always")
        line = ["git", *(word for each in (*settings, "commit.gpgsign=false") for word in ("-c", each)), *arguments]
        return subprocess.run(line, cwd=self.folder, check=True, capture_output=True, text=True).stdout.strip()

    def write(self, files):
        """None deletes a file."""
        for name, text in files.items():
            (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(textwrap.dedent(text))

    def commit(self, files, subject="A change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Scripted cards have no ceilings to measure."""
    monkeypatch.setattr("bench.runner.recording.ceilings_for", lambda *_: [])
    return Project(tmp_path / "my project")
