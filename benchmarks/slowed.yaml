# Kernels that take $SLOWER percent longer on the same problem. stability.py prints how much they were really slowed.
arrays:
  x: {shape: n * 17 / 16, dtype: float32}
  y: {shape: n * 17 / 16, dtype: float32}
  sums: {shape: sms * 32, dtype: int32}
kernels:
  stream:
    source: slowed.cu
    args: [(n + (n + 750_000) * $SLOWER // 100) // 4, x, y]   # the launch itself is worth about 750,000 elements
    block: 256
    threads: (n + (n + 750_000) * $SLOWER // 100) // 4
  chain:
    source: slowed.cu
    args: [n + (n + 60) * $SLOWER // 100, sums]   # the launch itself is worth about 60 turns
    block: 32
    grid: sms
sweep:
  - {kernel: stream, n: [2^22, 2^24]}
  - {kernel: chain, n: [340, 1540, 9940]}
