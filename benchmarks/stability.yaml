# The 104 points that stability.py runs night after night: from 1 µs to 300, warm and cold.
params: {block: 256}
arrays:
  x: {shape: n, dtype: float32}
  y: {shape: n, dtype: float32}
  a: {shape: [side, side], dtype: float32}
  b: {shape: [side, side], dtype: float32}
  c: {shape: [side, side], dtype: float32}
kernels:
  per_element: &saxpy
    source: ../kernels/saxpy/per_element.cu
    args: [n, 2, x, y]
    block: block
    threads: n
    expect: {y: 2 * x + y}
  vectorised: {<<: *saxpy, source: ../kernels/saxpy/vectorised.cu, threads: n / 4}
  tiled:
    source: ../kernels/gemm/tiled.cu
    entry: tiled<{tile}>
    args: [side, side, side, 1, a, b, 0, c]
    block: tile, tile
    threads: side, side
    expect: {c: a @ b}
sweep:
  - kernel: [per_element, vectorised]
    n: {from: 2^14, to: 2^26, times: 4}
    block: [128, 256, 512]
    cache: [cold, warm]
  - {kernel: tiled, side: [128, 256, 384, 512, 1024], tile: [16, 32], cache: [cold, warm]}
