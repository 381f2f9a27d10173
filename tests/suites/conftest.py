import pytest

from bench.hardware.cards import named_gpu
from bench.suites.yaml.load import load_suite
from bench.suites.yaml.space import YamlSpace

BASE = """\
arrays:
  x: {shape: n, dtype: float32}
  y: {shape: n, dtype: float32}
expect:
  y: 2 * x
kernels:
  k: {source: k.cu, args: [n, x, y], block: 32, threads: n}
"""


@pytest.fixture
def sweep(write):
    """Evaluates a suite. Text that does not define kernels is put after BASE, and so starts at line 8."""
    write("k.cu", "")

    def sweep(text, settings=(), gpu="H100"):
        path = write("suite.yaml", text if "kernels:" in text or "use:" in text else BASE + text)
        return YamlSpace(load_suite(path, settings), lambda: named_gpu(gpu))

    return sweep
