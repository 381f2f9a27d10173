# y = a * x + y over `size` floats: two operations for every twelve bytes, so memory sets the pace.
params: {size: 2^24, n: size, a: 2.0, block: 256}
arrays:
  x: {shape: n, dtype: float32}
  y: {shape: n, dtype: float32}
expect:
  y: a * x + y
flops: 2 * n
check:
  - size: [1, 1023, 70001]
  - n: 4099
kernels:
  per_element:
    source: per_element.cu
    args: [n, a, x, y]
    block: block
    threads: n
  grid_stride:
    source: grid_stride.cu
    args: [n, a, x, y]
    block: block
    grid: min(resident_blocks, cdiv(n, block))
  vectorised:
    source: vectorised.cu
    args: [n, a, x, y]
    block: block
    threads: cdiv(n, 4)
  cupy:
    call: library.py:saxpy
