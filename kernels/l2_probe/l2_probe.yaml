# Reads `size` words `passes` times, past L1. `size` is a multiple of 4 * block * depth, and fits in L2.
params: {size: 2^20, block: 256, depth: 16, passes: 256, chunks: size / (4 * block * depth)}
arrays:
  x: {shape: size, dtype: uint32, fill: arange}
  total: {shape: 1, dtype: uint32, fill: zeros}
expect:
  total: passes * size * (size - 1) / 2 % 2^32
bytes: 4 * size * passes
timing: {cache: warm}
check: {size: 12 * block * depth, passes: 3}
kernels:
  l2:
    source: reread.cu
    entry: "reread<{depth}>"
    args: [x, total]
    block: block
    grid: chunks, passes
