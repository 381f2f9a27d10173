# y = x * x over `size` floats: one array read and one written.
params: {size: 2^24, n: size, block: 256}
arrays:
  x: {shape: n, dtype: float32}
  y: {shape: n, dtype: float32}
expect:
  y: x * x
flops: n
check:
  - size: [1, 1023, 70001]
  - n: 4099
kernels:
  per_element:
    source: per_element.cu
    args: [n, x, y]
    block: block
    threads: n
  grid_stride:
    source: grid_stride.cu
    args: [n, x, y]
    block: block
    grid: min(resident_blocks, cdiv(n, block))
  vectorised:
    source: vectorised.cu
    args: [n, x, y]
    block: block
    threads: cdiv(n, 4)
  cupy:
    call: library.py:square
