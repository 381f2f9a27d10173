# The sum of `size` floats. `total` holds zero when a kernel is checked; the bundled ones clear it all the same.
params: {size: 2^24, n: size, block: 256}
arrays:
  x: {shape: n, dtype: float32}
  total: {shape: 1, dtype: float32, fill: zeros}
expect:
  total: sum(x)
flops: n
bytes: 4 * n
check:
  - size: [1, 1023, 70001]
  - n: 4099
kernels:
  atomics:
    steps:
      - &clear {source: ../clear.cu, entry: clear<float>, args: [total], block: 1, grid: 1}
      - {source: atomics.cu, args: [n, x, total], block: block, threads: n}
  shared_tree:
    steps:
      - *clear
      - {source: shared_tree.cu, args: [n, x, total], block: block, threads: n, shared: 4 * block}
  shuffles:
    where: block % 32 == 0
    steps:
      - *clear
      - {source: shuffles.cu, args: [n, x, total], block: block, threads: "cdiv(n, 16)"}
  cupy:
    call: library.py:add_up
