import os
import subprocess
import sys

import pytest

PROGRAM = """
import cupy
from bench.compiler.backends import NVRTC
from bench.devices.cuda.common_kernels import compiling_in_forks, first_uses
with compiling_in_forks():
    for use in first_uses():
        use()
    print((cupy.arange(2.0) * 3.0 + 1.0).tolist(), NVRTC._running is not None)
"""


@pytest.mark.gpu
def test_cupy_gets_working_kernels_from_our_compiler(tmp_path):
    environment = os.environ | {"CUPY_CACHE_DIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True)
    assert done.stdout == "[1.0, 4.0] True\n", done.stderr
