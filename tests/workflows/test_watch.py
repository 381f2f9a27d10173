"""`bench run --watch`."""

import signal

import pytest

import bench
from bench.runner.options import Options
from bench.runner.progress import quietly
from bench.workflows.watch import Watch

SUITE = """
arrays: {y: {shape: n, dtype: float}}
expect: {y: 1}
kernels:
  a: {source: a.cu, args: [y], block: n, grid: 1}
  b: {call: "b.py:b"}
sweep: {n: [1, 2]}
"""
SOURCE = '#include "inc/value.cuh"\n__global__ void a(float* y) { y[threadIdx.x] = value; }'


class NothingHappenedError(Exception):
    pass


@pytest.fixture
def files(write):
    write("a.cu", SOURCE)
    write("inc/value.cuh", "constexpr float value = 1;")
    write("b.py", "import ops\ndef b(y): y[:] = ops.VALUE")
    write("ops.py", "VALUE = 1")
    return write("s.yaml", SUITE)


@pytest.fixture
def save(device, files, write, tmp_path):
    """Saves a file under a watch. Gives the next round's error, or its points with whether each passed."""
    watch = Watch(device.supervisor, str(files), Options(out=tmp_path / "r.jsonl"))
    watch.first_round(quietly)
    pending, polls = [], []

    def wait(_):
        # The first few polls let the watch settle, as it has before a user saves again.
        polls.append(None)
        if len(polls) == 5:
            write(*pending.pop())
        if len(polls) == 15:
            raise NothingHappenedError

    rounds = watch.later_rounds(wait)

    def save(name, text):
        pending.append((name, text))
        polls.clear()
        this = next(rounds)
        return this.error or [(r.kernel, r.params["n"], r.status == device.passing) for r, _ in this.changes]

    return save


def test_each_save_measures_only_what_it_changed(save, tmp_path):
    assert save("inc/value.cuh", "constexpr float value = 2;") == [("a", 1, False), ("a", 2, False)]
    assert save("ops.py", "VALUE = 1.0") == [("b", 1, True), ("b", 2, True)]
    assert save("a.cu", SOURCE.replace("= value", "= value / 2")) == [("a", 1, True), ("a", 2, True)]
    assert save("s.yaml", SUITE.replace("[1, 2]", "[1, 2, 3]")) == [("a", 3, True), ("b", 3, True)]
    size = (tmp_path / "r.jsonl").stat().st_size
    with pytest.raises(NothingHappenedError):
        save("ops.py", "VALUE = 1.0")
    assert ((tmp_path / "r.jsonl").stat().st_size, bench.load(tmp_path / "r.jsonl").verified.sum()) == (size, 6)


def test_a_mistake_is_reported_and_its_remedy_is_seen(save):
    assert "unknown key 'swep'" in save("s.yaml", SUITE.replace("sweep", "swep"))
    assert save("s.yaml", SUITE) == []
    assert save("a.cu", SOURCE.replace("inc/value", "new")) == [("a", 1, False), ("a", 2, False)]
    assert save("new.cuh", "constexpr float value = 1;") == [("a", 1, True), ("a", 2, True)]
    assert "b.py, line 1" in save("b.py", "def b(y:")
    assert [point[0] for point in save("b.py", "from later import b as inner\ndef b(y): inner(y)")] == ["b", "b"]
    assert save("later.py", "def b(y): y[:] = 1") == [("b", 1, True), ("b", 2, True)]


def test_the_command_shows_each_change_and_ends_on_ctrl_c(command, files, write, tmp_path):
    restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    process = command("run", "s.yaml", "--watch", "--device", "auto", "--no-report", wait=False, **restore)
    try:
        assert any("Watching" in line for line in iter(process.stderr.readline, ""))
        write("inc/value.cuh", "constexpr float value = 2;")
        assert any("2 of 4 points run again" in line for line in iter(process.stdout.readline, ""))
        assert any("y[0] is 2" in line for line in iter(process.stdout.readline, ""))
    finally:
        process.send_signal(signal.SIGINT)
        _, messages = process.communicate(timeout=60)
    assert (process.returncode, "Traceback" in messages, len(list(tmp_path.glob("results/*")))) == (1, False, 1)
