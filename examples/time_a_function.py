"""Timing callables from a script or a notebook, with no suite."""

import cupy

import bench

x = cupy.random.rand(2**22, dtype=cupy.float32)
print(bench.time(cupy.square, x, bytes=2 * x.nbytes))
print(bench.time(cupy.square, x, cache="warm"))
print(bench.do_bench(lambda: cupy.square(x)), "ms")
