# `size` threads, at most 2^23, each take `steps` steps up or down. `run` neighbours in a row go the same way.
params: {size: 2^22, n: size, block: 256, run: 1, steps: 2048}
arrays:
  start: {shape: n, dtype: int32, fill: arange}
  end: {shape: n, dtype: float32}
expect:
  end: start + steps * (start // run % 2 * 2 - 1)
flops: 2 * steps * n
check: {size: 1023, steps: 64}
kernels:
  branchy: &walk
    source: branchy.cu
    args: [n, run, steps, 1, start, end]
    block: block
    threads: n
  branchless: {<<: *walk, source: branchless.cu}
