# Reads `size` floats, a multiple of 4, does `count` FMAs on each, and writes them: count / 4 FLOP a byte.
params: {size: 2^26, block: 256, count: 16}
arrays:
  x: {shape: size, dtype: float32, fill: {integers: [-1000, 1000]}}
  y: {shape: size, dtype: float32}
expect: {y: x + count}
flops: 2 * count * size
check: {size: [4, 1028]}
kernels:
  fmas:
    source: fmas.cu
    entry: "fmas<{count}>"
    args: [size / 4, 1, x, y]
    block: block
    threads: size / 4
