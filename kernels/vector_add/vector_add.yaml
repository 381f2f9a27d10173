# c = a + b over `size` floats: two arrays read and one written.
params: {size: 2^24, n: size, block: 256}
arrays:
  a: {shape: n, dtype: float32}
  b: {shape: n, dtype: float32}
  c: {shape: n, dtype: float32}
expect:
  c: a + b
flops: n
check:
  - size: [1, 1023, 70001]
  - n: 4099
kernels:
  per_element:
    source: per_element.cu
    args: [n, a, b, c]
    block: block
    threads: n
  grid_stride:
    source: grid_stride.cu
    args: [n, a, b, c]
    block: block
    grid: min(resident_blocks, cdiv(n, block))
  vectorised:
    source: vectorised.cu
    args: [n, a, b, c]
    block: block
    threads: cdiv(n, 4)
  cupy:
    call: library.py:add
